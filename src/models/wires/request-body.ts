import type { Image, Message, ToolCall } from '../../protocol/messages.ts';
import { parseObject } from './json.ts';

/** Values as part of a JSON list, each with a comma before it. */
export function listItems(values: readonly object[]): Buffer {
  return Buffer.from(values.length > 0 ? `,${JSON.stringify(values).slice(1, -1)}` : '');
}

/** The whole conversation is sent at every step, and a message never changes, so each is encoded once. */
export function encodeOnce(encode: (message: Message) => object[]): (message: Message) => Buffer {
  const encoded = new WeakMap<Message, Buffer>();
  return (message) => {
    let bytes = encoded.get(message);
    if (!bytes) {
      bytes = listItems(encode(message));
      encoded.set(message, bytes);
    }
    return bytes;
  };
}

const END = Buffer.from(']}');

/** A JSON object of `fields`, less those that were `refused`, and last the list `name`, made of `listItems`. */
export function requestBody(fields: object, refused: ReadonlySet<string>, name: string, items: Buffer[]): Buffer {
  const kept = Object.fromEntries(Object.entries(fields).filter(([field]) => !refused.has(field)));
  const head: Buffer = Buffer.from(`${JSON.stringify(kept).slice(0, -1)},"${name}":[`);
  const first = items.findIndex((item) => item.length > 0);
  const list = first < 0 ? [] : items.with(first, (items[first] as Buffer).subarray(1));
  return Buffer.concat([head].concat(list, END));
}

/** Servers parse the calls in a conversation, so one that was cut off would have every later request refused. */
export function soundArguments(call: ToolCall): string {
  return parseObject(call.arguments) ? call.arguments : '{}';
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}

export function unlessEmpty<T>(list: readonly T[] | undefined): T[] | undefined {
  return list?.length ? [...list] : undefined;
}
