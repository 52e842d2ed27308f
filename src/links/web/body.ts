import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { MIMEType } from 'node:util';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { formatBytes } from '../../base/byte-size.ts';
import { decodeText } from '../../base/decode-text.ts';
import { Refusal } from '../../base/errors.ts';

export const ACCEPTED_ENCODINGS = 'gzip, br';
const MAX_BYTES = 5 * 1024 * 1024;
const TEXT_TYPE = /^text\/|[/+](?:json|xml|yaml|javascript|toml)$/;

export interface Body {
  isHtml: boolean;
  text: string;
}

/** A response as text. The limit counts unpacked bytes, so a small archive cannot fill the memory. */
export async function readBody(response: IncomingMessage): Promise<Body> {
  const { essence, params } = new MIMEType(response.headers['content-type'] ?? 'text/plain');
  if (!TEXT_TYPE.test(essence)) throw new Refusal(`This is ${essence}. Only web pages and text can be read.`);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of unpacked(response)) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new Refusal(`The answer is over the limit of ${formatBytes(MAX_BYTES)}.`);
    chunks.push(chunk);
  }
  return {
    isHtml: essence.includes('html'),
    text: decodeText(Buffer.concat(chunks), params.get('charset') ?? 'utf-8'),
  };
}

function unpacked(response: IncomingMessage): Readable {
  const encoding = response.headers['content-encoding']?.toLowerCase() ?? 'identity';
  if (encoding === 'identity') return response;
  return pipeline(response, encoding === 'br' ? createBrotliDecompress() : createUnzip(), () => {});
}
