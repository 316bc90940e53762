-- The name under which the first release's batch scripts call a task. One of those may still be in a queue.
return require "occlua.slurm.task"
