# make            builds build/occlua, and installs nothing
# make demo       installs what is missing, builds, and runs the register sweep
# make test       installs what is missing, builds, and runs the specs (SPECS=... picks some)
# make bench      measures occlua's own speed
# make install    honours PREFIX and DESTDIR
# make dist       one relocatable archive, with the specs and their runner
# make lint, make types, make sanitize, make fuzz, make format

PREFIX ?= /usr/local
BUILD ?= build
FUZZ_SECONDS ?= 600
CFLAGS ?= -O2 -g
LUA_SHARE ?= /usr/share/lua/5.4
LUA_INCLUDE ?= /usr/include/lua5.4
export CC LUA_SHARE

# The first toolkit that has the runtime: the one named, the one that nvcc is in, the usual places.
NVCC_HOME := $(abspath $(dir $(realpath $(shell command -v nvcc)))..)
CUDA_ROOTS := $(if $(CUDA_HOME),$(CUDA_HOME),$(CUDA_PATH) $(NVCC_HOME) /usr/local/cuda /opt/cuda)
CUDA_PLACES := $(foreach root,$(CUDA_ROOTS),$(root) $(wildcard $(root)/targets/*))
CUDART := $(firstword $(wildcard $(foreach place,$(CUDA_PLACES),$(foreach lib,lib64 lib,\
  $(place)/$(lib)/libcudart_static.a))))
CUDA_INCLUDE := $(abspath $(dir $(CUDART))../include)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wformat=2
PREPROCESS := -std=c11 -D_GNU_SOURCE -Isrc -isystem $(LUA_INCLUDE) -isystem $(CUDA_INCLUDE)
COMPILE = $(CC) $(PREPROCESS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
# Static, so that the program needs only libc. -E lets a script's C modules find Lua in it.
STATIC := lua5.4 jansson edit tinfo bsd md iberty zstd lz4 sqlite3 stb
LIBRARIES := -Wl,-E -Wl,-Bstatic $(STATIC:%=-l%) $(CUDART) -Wl,-Bdynamic -lm -ldl -lrt -lpthread

SOURCES := $(wildcard src/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/embedded.o
MODULES := $(sort $(shell find lua -name '*.lua')) lua/argparse.lua
PLAIN := $(sort $(filter-out $(MODULES),$(shell find lua kernels -type f)) $(wildcard scripts/*.lua))
SPEC_MODULES := $(patsubst spec/support/%.c,$(BUILD)/spec/%.so,$(wildcard spec/support/*.c))
C_FILES := $(shell find src spec scripts -name '*.[ch]')
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE := $(MAKE) --no-print-directory $(JOBS)

.PHONY: all needs demo test specs bench install uninstall dist lint types sanitize fuzz format clean always
.DELETE_ON_ERROR:

all: $(BUILD)/occlua

needs:
	@scripts/dev/packages.sh check build
	@test -n "$(CUDART)" || { echo "occlua needs the CUDA toolkit, 12.8 or later, and found no" \
	  "libcudart_static.a. Install it from https://developer.nvidia.com/cuda-downloads, or set" \
	  "CUDA_HOME to its folder." >&2; exit 1; }

$(BUILD)/occlua: $(OBJECTS)
	@echo "link $@" >&2
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c Makefile | needs
	@mkdir -p $(@D)
	@$(COMPILE) -MMD -MP -c -o $@ $<

# Rewritten only when the list of files changes.
$(BUILD)/embedded.c: always | needs
	@mkdir -p $(@D)
	@scripts/dev/embed.sh $(foreach module,$(MODULES),$(module)=$(BUILD)/$(module)c) $(PLAIN) >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(BUILD)/precompile: scripts/dev/precompile.c | needs
	@mkdir -p $(@D)
	@$(COMPILE) -o $@ $< -Wl,-Bstatic -llua5.4 -Wl,-Bdynamic -lm -ldl

# occlua.problem tells occlua's own code from the user's by the name's prefix.
PRECOMPILE = mkdir -p $(@D) && $(BUILD)/precompile @occlua:$(@:$(BUILD)/%c=%) $< $@

$(BUILD)/lua/%.luac: lua/%.lua $(BUILD)/precompile
	@$(PRECOMPILE)

$(BUILD)/lua/argparse.luac: $(wildcard $(LUA_SHARE)/argparse.lua) $(BUILD)/precompile
	@$(PRECOMPILE)

$(BUILD)/embedded.o: $(BUILD)/embedded.c $(MODULES:%=$(BUILD)/%c) $(PLAIN)
	@$(COMPILE) -c -o $@ $<

$(BUILD)/spec/%.so: spec/support/%.c | needs
	@mkdir -p $(@D)
	@$(COMPILE) -O3 -shared -fPIC -o $@ $<

specs: all $(SPEC_MODULES)

demo:
	@scripts/dev/packages.sh install build
	@$(SUBMAKE) all
	@$(BUILD)/occlua sweep_regs.lua

test:
	@scripts/dev/packages.sh install build test
	@$(SUBMAKE) specs
	@$(BUILD)/occlua spec/run.lua $(SPECS)

bench:
	@scripts/dev/packages.sh install build bench
	@$(SUBMAKE) specs
	@$(BUILD)/occlua scripts/dev/bench.lua

$(BUILD)/generated/devices.c: $(BUILD)/occlua scripts/dev/generate.lua
	@$(BUILD)/occlua scripts/dev/generate.lua $(@D)

$(BUILD)/libocclua.a: $(wildcard src/occupancy/*.c) $(BUILD)/generated/devices.c
	@rm -rf $@ $(BUILD)/library && mkdir $(BUILD)/library
	@for source in $^; do $(COMPILE) -fPIC -c $$source -o $(BUILD)/library/$$(basename $$source .c).o || exit; done
	@$(AR) rcs $@ $(BUILD)/library/*.o

ROOT = $(DESTDIR)$(PREFIX)
# Each is the file in the build, and where it goes.
INSTALLED = $(BUILD)/libocclua.a:lib/libocclua.a src/occupancy/occupancy.h:include/occlua.h \
  $(BUILD)/generated/occlua.1:share/man/man1/occlua.1 $(BUILD)/generated/occlua.pc:lib/pkgconfig/occlua.pc \
  $(BUILD)/generated/occlua.bash:share/bash-completion/completions/occlua \
  $(BUILD)/generated/occlua.zsh:share/zsh/site-functions/_occlua

install: all $(BUILD)/libocclua.a
	@printf '%s\n' 'prefix=$(PREFIX)' 'Name: occlua' 'Description: CUDA occupancy engine' \
	  "Version: $$($(BUILD)/occlua --version | cut -d' ' -f2)" 'Cflags: -I$${prefix}/include' \
	  'Libs: -L$${prefix}/lib -locclua' >$(BUILD)/generated/occlua.pc
	install -D -m 755 $(BUILD)/occlua "$(ROOT)/bin/occlua"
	@for pair in $(INSTALLED); do install -D -m 644 $${pair%:*} "$(ROOT)/$${pair#*:}" || exit; done
	@install -D -m 644 -t "$(ROOT)/share/doc/occlua/docs" docs/*
	@install -m 644 README.md "$(ROOT)/share/doc/occlua"
	@install -D -m 644 -t "$(ROOT)/share/occlua/scripts" scripts/*.lua
	@cp -R kernels lua "$(ROOT)/share/occlua/"
	@cp $(BUILD)/generated/init.lua "$(ROOT)/share/occlua/lua/occlua/"

uninstall:
	rm -rf "$(ROOT)/bin/occlua" "$(ROOT)/share/doc/occlua" "$(ROOT)/share/occlua"
	@for pair in $(INSTALLED); do rm -f "$(ROOT)/$${pair#*:}"; done

dist:
	@scripts/dev/packages.sh check build test
	@$(SUBMAKE) specs
	@scripts/dev/dist.sh $(BUILD) "$$($(BUILD)/occlua --version | tr ' ' -)-linux-$$(uname -m)"

lint:
	@clang-format --dry-run -Werror $(C_FILES) $(shell find kernels spec scripts -name '*.cu' -o -name '*.cuh')
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $$(nproc) -I{} clang-tidy --quiet {} -- $(PREPROCESS)
	luacheck --quiet lua kernels scripts spec

types:
	@$(SUBMAKE) BUILD=$(BUILD)/strict CFLAGS='-O2 -Werror' all
	lua-language-server --check=. --checklevel=Warning --logpath=$(BUILD)/luals \
	  --metapath=$${TMPDIR:-/tmp}/occlua-luals-$$(id -u)

sanitize:
	@$(SUBMAKE) BUILD=$(BUILD)/sanitize \
	  CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all' specs
	@$(BUILD)/sanitize/occlua spec/run.lua $(SPECS)

fuzz:
	@scripts/dev/fuzz.sh $(BUILD) $(FUZZ_SECONDS)

format:
	@clang-format -i $(C_FILES) $(shell find kernels spec scripts -name '*.cu' -o -name '*.cuh')

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
