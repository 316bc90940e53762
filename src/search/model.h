/* A Gaussian process that guesses the score of a configuration from those measured so far.
 * Two points correlate by exp(-sum of weight[f] * distance in feature f). Each weight is learnt. */
#ifndef SEARCH_MODEL_H
#define SEARCH_MODEL_H

#include <stdbool.h>
#include <stddef.h>

#define MODEL_MOST_POINTS 320
#define MODEL_MOST_FEATURES 192

typedef struct {
  /* The caller's. A distance is the difference of two features, but at most 1. */
  size_t features, count;
  double x[MODEL_MOST_POINTS][MODEL_MOST_FEATURES];
  double y[MODEL_MOST_POINTS]; /* scaled to about unit variance; lower is better */
  /* The logarithms of the weights, and then of the noise. Zero is the prior's guess. */
  double theta[MODEL_MOST_FEATURES + 1];
  double velocity[MODEL_MOST_FEATURES + 1], power[MODEL_MOST_FEATURES + 1];
  double weights[MODEL_MOST_FEATURES], mean, variance;
  double factor[MODEL_MOST_POINTS][MODEL_MOST_POINTS]; /* Cholesky's, in the lower half */
  double inverse[MODEL_MOST_POINTS][MODEL_MOST_POINTS];
  double whitened[MODEL_MOST_POINTS];
} search_model;

/* Takes `steps` steps towards the likeliest weights, and readies the model for model_predict. */
void model_fit(search_model *model, int steps);

/* `reach` gets `count` numbers: its dot product with another point's is what the measured points
 * explain of the correlation of the two. */
void model_predict(const search_model *model, const double *x, double *mean, double *reach);

double model_correlation(const search_model *model, const double *a, const double *b);
double model_dot(const double *a, const double *b, size_t count);

/* How far below `best` a score is expected to fall. */
double model_expected_gain(double best, double mean, double variance);

#endif
