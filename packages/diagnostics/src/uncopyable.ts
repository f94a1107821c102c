/**
 * For the first field of what users hold. A symbol cannot be copied, so such an object among plain data is refused by
 * name. Otherwise it would arrive emptied, or the serialiser would follow its fields and copy gigabytes of shared memory.
 */
export const Uncopyable = {
  handle: Symbol('a handle'),
  task: Symbol('a Task that was not awaited'),
  runtime: Symbol('a runtime'),
  communicator: Symbol('a communicator'),
  forest: Symbol('a star forest'),
  halo: Symbol('a halo'),
};
