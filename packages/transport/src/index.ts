export { MpiLibrary, type Abi } from './mpi/library';
export { MpiSession, type MpiAccess } from './mpi/session';
export { openTransport, type Passage } from './open-transport';
export { describeEndpoint, dial, listen, type Endpoint, type Listening } from './sockets/endpoints';
export { Gateway } from './sockets/gateway';
export { watchSilence } from './sockets/silence';
export { ThreadTransport, createThreadNetwork, type ThreadNetwork } from './thread-transport';
export { Topology } from './topology';
export type { Body, Header, Listener, Transport } from './transport';
