export { DeadlockError, RankError, StarloomError, TaskError, UsageError, rankError, type ErrorCode } from './errors';
export { checkLogLevel, createLogger, type LogLevel, type Logger } from './log';
export { fromPortable, toPortable, type PortableError } from './portable-error';
export { Gauge, Probe, type ProbeSetup } from './probe';
export { Cargo, Event, FIRST_NAME_KEY, Head, Pen, Use, hostClock, usedPartOf } from './tape';
export { Uncopyable } from './uncopyable';
export { checkBoolean, checkInteger, checkOptions, isError, listOf, messageOf, plural, show } from './wording';
