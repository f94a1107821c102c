/* starpu-operations NAME COUNT SIZE: seconds for each of COUNT operations, which are those of workloads/operations. */
#include "starpu-stencil.h"

#define CHAINS 64
#define PRIORITIES 8
#define FIRST(index) (*(double *)STARPU_VECTOR_GET_PTR(buffers[index]))

static void increment_kernel(void *buffers[], void *unused) { ++FIRST(0); }
static void zero_kernel(void *buffers[], void *unused) { FIRST(0) = 0; }
static void add_kernel(void *buffers[], void *terms) {
  for (long i = 1; i <= (terms ? (long)terms : 1); i++) FIRST(0) += FIRST(i);
}
static void mix_kernel(void *buffers[], void *unused) { FIRST(0) = stencil_point(FIRST(1), FIRST(0), FIRST(2), 0); }

#define CODELET(name, kernel, count, ...) \
  static struct starpu_codelet name = {.cpu_funcs = {kernel}, .nbuffers = count, .modes = {__VA_ARGS__}}
CODELET(increment, increment_kernel, 1, STARPU_RW);
CODELET(commuting, increment_kernel, 1, STARPU_RW | STARPU_COMMUTE);
CODELET(reducing, increment_kernel, 1, STARPU_REDUX);
CODELET(zero, zero_kernel, 1, STARPU_W);
CODELET(add, add_kernel, 2, STARPU_RW, STARPU_R);
CODELET(add_all, add_kernel, STARPU_VARIABLE_NBUFFERS);
CODELET(mix, mix_kernel, 3, STARPU_RW, STARPU_R, STARPU_R);

static void submit(struct starpu_codelet *codelet, int priority, starpu_data_handle_t *handles) {
  struct starpu_task *task = starpu_task_create();
  task->cl = codelet;
  task->priority = priority;
  memcpy(task->handles, handles, codelet->nbuffers * sizeof *handles);
  check(starpu_task_submit(task) == 0, "submission");
}

static void submit_add_all(starpu_data_handle_t *handles, long terms) {
  struct starpu_task *task = starpu_task_create();
  task->cl = &add_all;
  task->cl_arg = (void *)terms;
  task->nbuffers = terms + 1;
  task->dyn_handles = memcpy(malloc(task->nbuffers * sizeof *handles), handles, task->nbuffers * sizeof *handles);
  task->dyn_modes = malloc(task->nbuffers * sizeof *task->dyn_modes);
  for (int i = 0; i <= terms; i++) task->dyn_modes[i] = i ? STARPU_R : STARPU_RW;
  check(starpu_task_submit(task) == 0, "submission");
}

static starpu_data_handle_t vector(double *data, int length) {
  starpu_data_handle_t handle;
  starpu_vector_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)data, length, sizeof(double));
  return handle;
}

#define IS(word) (!strcmp(name, word))

/* Returns what the first element must come to. All start at 1. */
static double on_data(const char *name, int count, int size, double *data) {
  if (IS("register")) {
    for (int made = 0; made < count; made++) {
      starpu_data_handle_t handle = vector(data, size);
      submit(&increment, 0, &handle);
      starpu_data_unregister(handle);
    }
    return 1 + count;
  }
  if (IS("create")) {
    starpu_data_handle_t *handles = malloc(count * sizeof *handles);
    for (int i = 0; i < count; i++) starpu_vector_data_register(&handles[i], -1, 0, size, sizeof(double));
    for (int i = 0; i < count; i++) starpu_data_unregister(handles[i]);
    free(handles);
    return 1;
  }
  starpu_data_handle_t handle = vector(data, 64 * size);
  struct starpu_data_filter blocks = {.filter_func = starpu_vector_filter_block, .nchildren = size};
  for (int made = 0; made < count / size; made++) {
    if (IS("acquire")) {
      starpu_data_acquire(handle, STARPU_RW);
      ++*data;
      starpu_data_release(handle);
      continue;
    }
    starpu_data_partition(handle, &blocks);
    for (int i = 0; i < size; i++) submit(&increment, 0, (starpu_data_handle_t[]){starpu_data_get_child(handle, i)});
    starpu_data_unpartition(handle, STARPU_MAIN_RAM);
  }
  starpu_data_unregister(handle);
  return 1 + count / size;
}

/* The same. `picks` has three handles for each task, and `model` what they come to. */
static double on_tasks(const char *name, int count, int size, starpu_data_handle_t *handles, int *picks, double model) {
  double rounds = count / size;
  if (IS("commute") || IS("reduce")) {
    starpu_data_set_reduction_methods(handles[0], &add, &zero);
    for (int task = 0; task < count; task++) submit(IS("reduce") ? &reducing : &commuting, 0, handles);
    return 1 + count;
  }
  if (IS("priorities")) {
    for (int task = 0; task < count; task++) submit(&increment, task % PRIORITIES, &handles[task % CHAINS]);
    return 1 + count / CHAINS;
  }
  if (IS("random")) {
    for (int *pick = picks; pick < picks + 3 * count; pick += 3)
      submit(&mix, 0, (starpu_data_handle_t[]){handles[pick[0]], handles[pick[1]], handles[pick[2]]});
    return model;
  }
  for (int round = 0; round < rounds; round++) {
    if (IS("fanIn")) {
      for (int i = 1; i <= size; i++) submit(&increment, 0, &handles[i]);
      submit_add_all(handles, size);
    } else {
      submit(&increment, 0, &handles[size]);
      for (int i = 0; i < size; i++) submit(&add, 0, (starpu_data_handle_t[]){handles[i], handles[size]});
    }
  }
  return 1 + (IS("fanIn") ? size : 1) * rounds * (rounds + 3) / 2;
}

static double trial(const char *name, int count, int size) {
  int of_data = IS("register") || IS("create") || IS("acquire") || IS("partition");
  int cells = of_data ? 0 : size + CHAINS, *picks = malloc(3 * count * sizeof *picks);
  long length = IS("register") ? size : 64L * (size + CHAINS), seed = 1;
  double *data = malloc(length * sizeof *data), *model = malloc(length * sizeof *model);
  for (long i = 0; i < length; i++) data[i] = model[i] = 1;
  for (int *pick = picks; IS("random") && pick < picks + 3 * count; pick += 3) {
    for (int i = 0; i < 3; i++) pick[i] = (seed = seed * 48271 % 2147483647) % size;
    model[pick[0]] = stencil_point(model[pick[1]], model[pick[0]], model[pick[2]], 0);
  }
  starpu_data_handle_t *handles = malloc(cells * sizeof *handles);
  for (int i = 0; i < cells; i++) handles[i] = vector(&data[8 * i], 1);
  double start = now();
  double expected = of_data ? on_data(name, count, size, data) : on_tasks(name, count, size, handles, picks, *model);
  starpu_task_wait_for_all();
  double seconds = now() - start;
  for (int i = 0; i < cells; i++) starpu_data_unregister(handles[i]);
  check(*data == expected, name);
  free(data), free(model), free(picks), free(handles);
  return seconds;
}

int main(int argc, char **argv) {
  double best = INFINITY;
  check(starpu_init(NULL) == 0, "start");
  for (int repeat = 0; repeat < REPEATS; repeat++) best = fmin(best, trial(argv[1], atoi(argv[2]), atoi(argv[3])));
  starpu_shutdown();
  printf("%g\n", best / atoi(argv[2]));
}
