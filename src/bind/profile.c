/* occlua.native.profile: a GPU's counters and PC sampling. A failure of CUPTI's gives nil and the
 * error's name. */
#include "bind/gpu.h"
#include "profile/counters.h"
#include "profile/sampler.h"

#define COUNTERS "occlua counters"
#define SAMPLER "occlua sampler"

static int push_cupti(lua_State *L, CUptiResult error) {
  if (error)
    return push_problem(L, cupti_error_name(error));
  lua_pushboolean(L, 1);
  return 1;
}

/* open(path) -> true; it comes before the other functions */
static int bind_open(lua_State *L) {
  const char *problem = cupti_open(luaL_checkstring(L, 1));
  if (problem)
    return push_problem(L, problem);
  lua_pushboolean(L, 1);
  return 1;
}

/* counters(gpu, metrics) -> counters; the list must not change while they are open */
static int bind_counters(lua_State *L) {
  int gpu = check_context(L, 1).gpu, count = 0;
  const char **metrics = push_string_array(L, 2, &count);
  counters *self = new_object(L, COUNTERS, sizeof *self, 2);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 1);
  lua_pushvalue(L, -2);
  lua_setiuservalue(L, -2, 2);
  self->metrics = metrics;
  self->metric_count = (size_t)count;
  CUptiResult error = counters_open(self, gpu);
  return error ? push_cupti(L, error) : 1;
}

static counters *check_counters(lua_State *L) {
  counters *self = luaL_checkudata(L, 1, COUNTERS);
  luaL_argcheck(L, self->host, 1, "closed counters");
  return self;
}

/* counters:begin() -> true */
static int bind_begin(lua_State *L) {
  return push_cupti(L, counters_begin(check_counters(L)));
}

/* counters:start_pass() -> true */
static int bind_start_pass(lua_State *L) {
  return push_cupti(L, counters_start_pass(check_counters(L)));
}

/* counters:end_pass() -> whether that was the last */
static int bind_end_pass(lua_State *L) {
  bool is_done = false;
  CUptiResult error = counters_end_pass(check_counters(L), &is_done);
  if (error)
    return push_cupti(L, error);
  lua_pushboolean(L, is_done);
  return 1;
}

/* counters:finish() -> the values, by metric */
static int bind_finish(lua_State *L) {
  counters *self = check_counters(L);
  double *values = lua_newuserdatauv(L, self->metric_count * sizeof *values, 0);
  CUptiResult error = counters_end(self, values);
  if (error)
    return push_cupti(L, error);
  lua_newtable(L);
  for (size_t i = 0; i < self->metric_count; i++) {
    lua_pushnumber(L, values[i]);
    lua_setfield(L, -2, self->metrics[i]);
  }
  return 1;
}

static int release_counters(lua_State *L) {
  counters_close(luaL_checkudata(L, 1, COUNTERS));
  return 0;
}

/* sampler(gpu, period) -> a sampler */
static int bind_sampler(lua_State *L) {
  int gpu = check_context(L, 1).gpu;
  uint32_t period = (uint32_t)luaL_checkinteger(L, 2);
  sampler *self = new_object(L, SAMPLER, sizeof *self, 0);
  CUptiResult error = sampler_open(self, gpu, period);
  return error ? push_cupti(L, error) : 1;
}

static sampler *check_sampler(lua_State *L) {
  sampler *self = luaL_checkudata(L, 1, SAMPLER);
  luaL_argcheck(L, self->is_enabled, 1, "closed sampler");
  return self;
}

/* sampler:start() -> true */
static int bind_start(lua_State *L) {
  return push_cupti(L, sampler_start(check_sampler(L)));
}

/* sampler:stop() -> true */
static int bind_stop(lua_State *L) {
  return push_cupti(L, sampler_stop(check_sampler(L)));
}

static void push_instruction(lua_State *L, const sampler *self,
                             const CUpti_PCSamplingPCData *instruction) {
  lua_newtable(L);
  set_string(L, "symbol", instruction->functionName ? instruction->functionName : "");
  set_integer(L, "offset", (lua_Integer)instruction->pcOffset);
  lua_newtable(L);
  for (size_t i = 0; i < instruction->stallReasonCount; i++) {
    const CUpti_PCSamplingStallReason *stall = &instruction->stallReason[i];
    const char *reason = sampler_reason(self, stall->pcSamplingStallReasonIndex);
    if (reason)
      set_integer(L, reason, stall->samples);
  }
  lua_setfield(L, -2, "samples");
}

/* sampler:read() -> a list of { symbol, offset, samples by CUPTI's name of the reason } */
static int bind_read(lua_State *L) {
  sampler *self = check_sampler(L);
  lua_newtable(L);
  lua_Integer count = 0;
  do {
    CUptiResult error = sampler_read(self);
    if (error)
      return push_cupti(L, error);
    for (size_t i = 0; i < self->batch.totalNumPcs; i++) {
      push_instruction(L, self, &self->batch.pPcData[i]);
      lua_rawseti(L, -2, ++count);
    }
  } while (self->batch.totalNumPcs > 0 || self->batch.remainingNumPcs > 0);
  return 1;
}

static int release_sampler(lua_State *L) {
  sampler_close(luaL_checkudata(L, 1, SAMPLER));
  return 0;
}

int open_profile(lua_State *L) {
  static const luaL_Reg counters_methods[] = {{"begin", bind_begin},
                                              {"start_pass", bind_start_pass},
                                              {"end_pass", bind_end_pass},
                                              {"finish", bind_finish},
                                              {NULL, NULL}};
  static const luaL_Reg sampler_methods[] = {
      {"start", bind_start}, {"stop", bind_stop}, {"read", bind_read}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"open", bind_open}, {"counters", bind_counters}, {"sampler", bind_sampler}, {NULL, NULL}};
  define_type(L, COUNTERS, counters_methods, release_counters);
  define_type(L, SAMPLER, sampler_methods, release_sampler);
  luaL_newlib(L, functions);
  return 1;
}
