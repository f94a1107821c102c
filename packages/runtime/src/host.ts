// What the command needs to know of where it runs. The published package does not export it.
export { detectLauncher } from './cluster/launchers';
export { inspectMachine, type Machine } from './observing/machine';
