export { addressLimitBytes, withRoomForThread } from './address-space';
export { Claims } from './claims';
export { Doorbell } from './doorbell';
export {
  ELEMENT_TYPES,
  elementTypeFor,
  elementTypeOf,
  type ArrayOf,
  type ElementType,
  type TypedArray,
  type TypedArrayConstructor,
} from './element-types';
export { Gate, sparingNativeCode, uninterrupted } from './gate';
export { memoryLimitBytes } from './headroom';
export { Heap, blockSize, type SegmentListener } from './heap';
export {
  Kind,
  Layout,
  MAX_ELEMENTS,
  TOKEN_LAYOUT,
  VALUE_LAYOUT,
  type ArrayView,
  type Csr,
  type Matrix,
  type Tensor,
  type Value,
  type View,
} from './layout';
export {
  OPERATIONS,
  REDUCTIONS,
  combine,
  combineRegions,
  elementKernels,
  fillIdentity,
  runsOf,
  type DenseView,
  type Reduction,
} from './elementwise';
export { checkShape, copyPieces, joinPieces, examine, type UserData } from './user-data';
export { cutPart, pastePart } from './parts';
export { ChurningMap } from './churning-map';
export { SparseMap } from './sparse-map';
export { Poll, canPoll, enlargeSendBuffer, poll, receive, yieldCore } from './libc';
export { Mutex } from './mutex';
export { detachViews, packValue, unpackValue } from './packing';
export {
  NO_BYTES,
  byteLengthOf,
  cloneRegion,
  contiguous,
  copyRegion,
  regionOfArray,
  strided,
  wordsOf,
  type Region,
} from './region';
export {
  CACHE_LINE_BYTES,
  heapMemoryOf,
  openSegment,
  reserveSharedMemory,
  roundUp,
  type Segment,
} from './shared-memory';
export { WasmKernels } from './wasm-kernels';
