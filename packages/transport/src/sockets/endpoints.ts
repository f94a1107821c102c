import { hkdfSync } from 'node:crypto';
import { once } from 'node:events';
import net from 'node:net';
import type * as Tls from 'node:tls';

/** A Unix socket, which its folder keeps private; or a TCP port, which needs the job's key. */
export type Endpoint = { readonly path: string } | { readonly host: string | undefined; readonly port: number };

/** A stranger that says nothing is dropped after this long. */
const HANDSHAKE_MS = 10_000;

/** With a pre-shared key, both sides are authenticated, and no certificate is needed. */
const TLS_OPTIONS = { minVersion: 'TLSv1.3', ciphers: 'TLS_AES_128_GCM_SHA256' } as const;

// Loaded on first use, since it would slow the start of every local job.
const tls = (): typeof Tls => require('node:tls') as typeof Tls;
const derive = (key: string): Buffer => Buffer.from(hkdfSync('sha256', key, '', 'starloom', 32));

export function describeEndpoint(endpoint: Endpoint): string {
  if ('path' in endpoint) return endpoint.path;
  return `${endpoint.host?.includes(':') ? `[${endpoint.host}]` : (endpoint.host ?? '*')}:${endpoint.port}`;
}

/** Node has no public way to it. */
export function descriptorOf(socket: net.Socket): number {
  return (socket as unknown as { _handle: { fd: number } })._handle.fd;
}

export interface Listening {
  readonly port: number;
  stopAccepting(): void;
  /** Also drops the connections that it has accepted. */
  close(): void;
}

/** `onSocket` hears only of those who have proved that they may connect. */
export async function listen(
  endpoint: Endpoint,
  key: string | undefined,
  onSocket: (socket: net.Socket) => void,
): Promise<Listening> {
  const accept = (socket: net.Socket): void => onSocket(socket.on('error', () => {}));
  const server =
    'path' in endpoint
      ? net.createServer(accept)
      : tls()
          .createServer(
            { ...TLS_OPTIONS, noDelay: true, handshakeTimeout: HANDSHAKE_MS, pskCallback: () => derive(key!) },
            accept,
          )
          .on('tlsClientError', (_, socket) => socket.destroy());
  const sockets = new Set<net.Socket>();
  server.on('connection', (socket: net.Socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen({ ...endpoint, backlog: 4096 }), 'listening');
  return {
    port: (server.address() as net.AddressInfo).port,
    stopAccepting: () => server.close(),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** `onReady` is called once the other side has proved itself. Errors come as events of the socket. */
export function dial(
  endpoint: Endpoint,
  key: string | undefined,
  onReady: () => void,
  onread?: net.OnReadOpts,
): net.Socket {
  if ('path' in endpoint) return net.connect({ ...endpoint, onread }, onReady);
  const options = {
    ...endpoint,
    ...TLS_OPTIONS,
    onread,
    pskCallback: () => ({ psk: derive(key!), identity: 'starloom' }),
    // A server that ignores the key can only show a certificate, and none will do.
    ca: [],
    checkServerIdentity: () => undefined,
  };
  return tls().connect(options, onReady).setNoDelay();
}
