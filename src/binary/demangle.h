#ifndef BINARY_DEMANGLE_H
#define BINARY_DEMANGLE_H

/* The C++ name of a symbol, for the caller to free; NULL if it has none. */
char *demangle_symbol(const char *symbol);

#endif
