// A Slurm plugin that fails a launch when its task has been forked. The extern step has no task.
#include <sys/types.h>

#include <slurm/spank.h>

SPANK_PLUGIN(failing, 1)

int slurm_spank_task_post_fork(spank_t spank, int count, char** options) {
  (void)count;
  (void)options;
  pid_t task = 0;
  spank_get_item(spank, S_TASK_PID, &task);
  return task > 0 ? -1 : 0;
}
