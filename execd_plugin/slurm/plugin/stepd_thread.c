#include "stepd_thread.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

// slurmstepd waits for each clone, so there is one piece of work at a time.
static struct {
  bool is_running;
  pthread_t thread;
  sem_t asked;
  sem_t answered;
  bool (*work)(void*);  // NULL ends the thread
  void* argument;
  bool result;
} stepd;

static void* work_for_clones(void* unused) {
  for (;;) {
    TEMP_FAILURE_RETRY(sem_wait(&stepd.asked));
    if (stepd.work == NULL) return unused;
    stepd.result = stepd.work(stepd.argument);
    sem_post(&stepd.answered);
  }
}

int start_quiet_thread(pthread_t* thread, void* (*work)(void*)) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int code = pthread_create(thread, NULL, work, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return code;
}

int start_stepd_thread(void) {
  sem_init(&stepd.asked, 0, 0);
  sem_init(&stepd.answered, 0, 0);
  const int code = start_quiet_thread(&stepd.thread, work_for_clones);
  stepd.is_running = code == 0;
  return code;
}

void stop_stepd_thread(void) {
  if (!stepd.is_running) return;
  stepd.is_running = false;
  stepd.work = NULL;
  sem_post(&stepd.asked);
  pthread_join(stepd.thread, NULL);
}

bool run_in_stepd(bool (*work)(void*), void* argument) {
  if (!stepd.is_running) return work(argument);
  stepd.work = work;
  stepd.argument = argument;
  sem_post(&stepd.asked);
  TEMP_FAILURE_RETRY(sem_wait(&stepd.answered));
  return stepd.result;
}
