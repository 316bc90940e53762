#include "profile/sampler.h"

#include <stdlib.h>

enum { INSTRUCTIONS_IN_A_BATCH = 4096, SCRATCH_SIZE = 32 << 20 };

/* Declares the parameters of a call on the sampler. */
#define PARAMETERS(type, name) type name = {.size = type##Size, .ctx = self->context}

static CUptiResult find_reasons(sampler *self) {
  size_t count = 0;
  PARAMETERS(CUpti_PCSamplingGetNumStallReasonsParams, counting);
  counting.numStallReasons = &count;
  CUptiResult error = cupti.cuptiPCSamplingGetNumStallReasons(&counting);
  if (error)
    return error;
  if (count == 0 || count > SAMPLER_MOST_REASONS)
    return CUPTI_ERROR_NOT_SUPPORTED;
  char *names[SAMPLER_MOST_REASONS];
  for (size_t i = 0; i < count; i++)
    names[i] = self->reason_names[i];
  PARAMETERS(CUpti_PCSamplingGetStallReasonsParams, listing);
  listing.numStallReasons = count;
  listing.stallReasonIndex = self->reason_numbers;
  listing.stallReasons = names;
  self->reason_count = count;
  return cupti.cuptiPCSamplingGetStallReasons(&listing);
}

static bool make_buffer(CUpti_PCSamplingData *buffer, size_t reason_count) {
  buffer->size = sizeof *buffer;
  buffer->pPcData = calloc(INSTRUCTIONS_IN_A_BATCH, sizeof *buffer->pPcData);
  if (!buffer->pPcData)
    return false;
  buffer->collectNumPcs = INSTRUCTIONS_IN_A_BATCH;
  for (size_t i = 0; i < INSTRUCTIONS_IN_A_BATCH; i++) {
    CUpti_PCSamplingPCData *instruction = &buffer->pPcData[i];
    instruction->size = sizeof *instruction;
    instruction->stallReason = calloc(reason_count, sizeof *instruction->stallReason);
    if (!instruction->stallReason)
      return false;
  }
  return true;
}

/* The functions' names stay, as CUPTI shares each among many instructions. */
static void free_buffer(CUpti_PCSamplingData *buffer) {
  if (!buffer->pPcData)
    return;
  for (size_t i = 0; i < INSTRUCTIONS_IN_A_BATCH; i++)
    free(buffer->pPcData[i].stallReason);
  free(buffer->pPcData);
  buffer->pPcData = NULL;
}

static CUptiResult configure(sampler *self, uint32_t period) {
  CUpti_PCSamplingConfigurationInfo attributes[] = {
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON,
       .attributeData.stallReasonData = {self->reason_count, self->reason_numbers}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER,
       .attributeData.samplingDataBufferData = {&self->working}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE,
       .attributeData.collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
       .attributeData.samplingPeriodData = {period}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SCRATCH_BUFFER_SIZE,
       .attributeData.scratchBufferSizeData = {SCRATCH_SIZE}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL,
       .attributeData.enableStartStopControlData = {1}},
  };
  PARAMETERS(CUpti_PCSamplingConfigurationInfoParams, parameters);
  parameters.numAttributes = sizeof attributes / sizeof *attributes;
  parameters.pPCSamplingConfigurationInfo = attributes;
  CUptiResult error = cupti.cuptiPCSamplingSetConfigurationAttribute(&parameters);
  for (size_t i = 0; !error && i < parameters.numAttributes; i++)
    error = attributes[i].attributeStatus;
  return error;
}

CUptiResult sampler_open(sampler *self, int gpu, uint32_t period) {
  CUptiResult error = cupti_context(gpu, &self->context);
  PARAMETERS(CUpti_PCSamplingEnableParams, enable);
  if (error || (error = cupti.cuptiPCSamplingEnable(&enable)))
    return error;
  self->is_enabled = true;
  error = find_reasons(self);
  if (error)
    return error;
  if (!make_buffer(&self->working, self->reason_count) ||
      !make_buffer(&self->batch, self->reason_count))
    return CUPTI_ERROR_OUT_OF_MEMORY;
  return configure(self, period);
}

void sampler_close(sampler *self) {
  PARAMETERS(CUpti_PCSamplingDisableParams, disable);
  if (self->is_enabled)
    (void)cupti.cuptiPCSamplingDisable(&disable);
  self->is_enabled = false;
  free_buffer(&self->working);
  free_buffer(&self->batch);
}

CUptiResult sampler_start(sampler *self) {
  PARAMETERS(CUpti_PCSamplingStartParams, parameters);
  return cupti.cuptiPCSamplingStart(&parameters);
}

CUptiResult sampler_stop(sampler *self) {
  PARAMETERS(CUpti_PCSamplingStopParams, parameters);
  return cupti.cuptiPCSamplingStop(&parameters);
}

CUptiResult sampler_read(sampler *self) {
  PARAMETERS(CUpti_PCSamplingGetDataParams, parameters);
  parameters.pcSamplingData = &self->batch;
  self->batch.totalNumPcs = 0;
  self->batch.remainingNumPcs = 0;
  return cupti.cuptiPCSamplingGetData(&parameters);
}

const char *sampler_reason(const sampler *self, uint32_t number) {
  for (size_t i = 0; i < self->reason_count; i++)
    if (self->reason_numbers[i] == number)
      return self->reason_names[i];
  return NULL;
}
