import { readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { decodeText } from '../../base/decode-text.ts';
import { isKnown } from './words.ts';

const MAX_BYTES = 256 * 1024;

/** A tool's settings. Empty for anything but a small file that can be read: the tool will say what is wrong with it. */
export function readSettings(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_BYTES ? decodeText(readFileSync(path)) : '';
  } catch {
    return '';
  }
}

/** The values of `key = value` lines whose key matches, in order. */
export function settingValues(text: string, key: RegExp): string[] {
  return text.split('\n').flatMap((line) => {
    const at = line.indexOf('=');
    if (at < 0 || !key.test(line.slice(0, at).trim())) return [];
    return line
      .slice(at + 1)
      .trim()
      .replace(/^["']|["']$/g, '');
  });
}

/** A folder and those above it, nearest first. */
export function upwards(folder: string): string[] {
  if (!isKnown(folder)) return [];
  const folders = [folder];
  for (let at = folder; at !== dirname(at) && folders.length < 64; at = dirname(at)) folders.push(dirname(at));
  return folders;
}
