import { fileURLToPath } from 'node:url';
import type * as acp from '@agentclientprotocol/sdk';
import type { Attachment } from '../../app/attachments.ts';
import type { Task } from '../../app/session.ts';
import { attempt, UsageError } from '../../base/errors.ts';
import type { Image } from '../../protocol/messages.ts';

const MAX_ATTACHMENTS = 50;

function pathOf(uri: string): string | undefined {
  if (!/^file:/i.test(uri)) return uri.startsWith('/') ? uri : undefined;
  const path = attempt(() => fileURLToPath(uri));
  if (path === undefined) throw new UsageError(`${uri} is not a file on this machine. Leave it out.`);
  return path;
}

/** Only text blocks are the user's words. Files become attachments, which the gate decides on. */
export function taskOf(blocks: readonly acp.ContentBlock[]): Task {
  const words: string[] = [];
  const inputs: string[] = [];
  const images: Image[] = [];
  const attachments: Attachment[] = [];
  for (const block of blocks) {
    if (block.type === 'text') words.push(block.text);
    else if (block.type === 'image') images.push({ mediaType: block.mimeType, base64: block.data });
    else if (block.type === 'audio') throw new UsageError('bugbuster takes no audio. Type the task.');
    else {
      const source = block.type === 'resource' ? block.resource : block;
      const text = 'text' in source ? source.text : undefined;
      const path = pathOf(source.uri);
      words.push(path ?? source.uri);
      if (path !== undefined) attachments.push(text === undefined ? path : { path, text });
      else if (text !== undefined) inputs.push(`${source.uri}\n${text}`);
    }
  }
  if (attachments.length > MAX_ATTACHMENTS) throw new UsageError(`Attach at most ${MAX_ATTACHMENTS} files.`);
  const prompt = words
    .reduce((all, next) => (/\s$/.test(all) || /^\s/.test(next) ? all + next : `${all} ${next}`), '')
    .trim();
  if (!prompt && images.length === 0) throw new UsageError('There is no task. Type one.');
  return { prompt, input: inputs.join('\n\n'), images: images.length > 0 ? images : undefined, files: attachments };
}
