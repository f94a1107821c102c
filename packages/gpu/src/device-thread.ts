import path from 'node:path';
import { MessageChannel, Worker, type MessagePort } from 'node:worker_threads';
import { messageOf } from '@starloom/diagnostics';
import { Gate, withRoomForThread } from '@starloom/memory';
import type { DeviceInfo } from './api';
import { NO_PACKAGE, findLibrary } from './library';
import type { Command, Reply, ThreadSetup } from './protocol';

/**
 * The thread that calls WebGPU. On a rank's own thread, the library's polling and compiling would hold up messages, and
 * a long kernel would starve the device.
 */
export class DeviceThread {
  readonly worker: Worker;
  readonly port: MessagePort;
  readonly replies = new Int32Array(new SharedArrayBuffer(4));
  private readonly gate = Gate.ofThisThread();
  private readonly exited: Promise<unknown>;

  constructor(library: string, adapter: string | undefined, doorbell: Int32Array) {
    const { port1, port2 } = new MessageChannel();
    const workerData: ThreadSetup = {
      library,
      adapter,
      port: port2,
      gate: this.gate.words,
      doorbell,
      replies: this.replies,
    };
    this.port = port1;
    const options = { name: 'starloom device', workerData, transferList: [port2] };
    this.worker = withRoomForThread(() => new Worker(path.join(__dirname, 'thread/entry.js'), options));
    this.exited = new Promise((resolve) => this.worker.once('exit', resolve));
  }

  post(commands: readonly Command[]): void {
    this.port.postMessage(commands);
    this.gate.ring();
  }

  async close(): Promise<void> {
    this.worker.ref();
    this.post([{ type: 'close' }]);
    await this.exited;
    this.port.close();
  }
}

/** The adapter that tasks would use. If there is none, `problem` says why, and what to do. */
export async function listDevices(): Promise<{ devices: DeviceInfo[]; problem: string | undefined }> {
  const library = findLibrary(path.resolve('index.js'));
  if (library === undefined) return { devices: [], problem: NO_PACKAGE };
  let thread: DeviceThread;
  try {
    thread = new DeviceThread(library, undefined, new Int32Array(new SharedArrayBuffer(4)));
  } catch (error) {
    return { devices: [], problem: messageOf(error) };
  }
  const reply = await new Promise<Reply>((resolve) => {
    thread.port.once('message', resolve);
    thread.worker.on('error', ({ message }) => resolve({ type: 'unavailable', problem: message }));
  });
  await thread.close();
  if (reply.type === 'opened') return { devices: [reply.info], problem: undefined };
  return { devices: [], problem: reply.type === 'unavailable' ? reply.problem : 'the device was lost' };
}
