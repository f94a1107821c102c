export { callSite } from './call-site';
export { agree } from './agreement';
export { Courier, MAX_EAGER_BYTES } from './courier';
export { Lane, type Label } from './parcel';
export { ANY, Wildcard } from './matcher';
export { Messenger, type Endpoint, type Received, type Sending, type TransferListener } from './messenger';
export { Outbox, type Dispatch } from './outbox';
export type { Witness } from './witness';
export type { Plan, Use } from './collectives/collectives';
export { Folder, type UserOperation } from './collectives/folder';
export {
  allGather,
  allGatherAny,
  allToAll,
  andThen,
  broadcast,
  gather,
  handDown,
  scatter,
  type Parts,
} from './collectives/movements';
export { allReduce, reduce, reduceScatter, scan } from './collectives/reductions';
export { describeSignature, signatureOf, type CollectiveName, type Signature } from './collectives/signature';
export { sliceOf } from './collectives/strand';
export { Trail, firstDifference, historyOf, type CallHistory } from './trail';
export { coordsOf, dealCells, fillDims, rankOf } from './grid-layout';
export { Group, type GroupListener } from './group';
export { Switchboard, type Extension, type Line } from './switchboard';
export type { Steps, Strand } from './collectives/strand';
export type { Levels } from './collectives/teams';
