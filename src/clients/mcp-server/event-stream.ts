import { randomUUID } from 'node:crypto';
import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/server';

/** The protocol's first HTTP transport, which the SDK no longer serves: events on one stream, and a POST for each message. */
export class EventStream implements Transport {
  readonly sessionId = randomUUID();
  readonly response: Response;
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  #controller?: ReadableStreamDefaultController<Uint8Array>;

  constructor() {
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => {
        this.#controller = controller;
      },
      cancel: () => this.#end(),
    });
    this.response = new Response(body, { headers: { 'content-type': 'text/event-stream' } });
  }

  async start(): Promise<void> {
    this.#write('endpoint', `/messages?sessionId=${this.sessionId}`);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#write('message', JSON.stringify(message));
  }

  async close(): Promise<void> {
    this.#controller?.close();
    this.#end();
  }

  #end(): void {
    this.#controller = undefined;
    this.onclose?.();
  }

  #write(event: string, data: string): void {
    this.#controller?.enqueue(Buffer.from(`event: ${event}\ndata: ${data}\n\n`));
  }
}
