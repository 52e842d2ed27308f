import { readFileSync, realpathSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { formatBytes } from '../base/byte-size.ts';
import { ifExists, UsageError } from '../base/errors.ts';
import type { Image } from '../protocol/messages.ts';
import { isSecretFileName } from '../secrets/secret-files.ts';

/** In base64 this comes to 5 MB, the lowest limit among the providers. */
const MAX_BYTES = (5 * 1024 * 1024 * 3) / 4;
const MAX_IMAGES = 20;

/** Each is matched against the file's first bytes, in hexadecimal. */
const SIGNATURES = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};

/** Reads the images that the user attaches to a task. */
export function loadImages(paths: readonly string[]): Image[] {
  if (paths.length > MAX_IMAGES) throw new UsageError(`A task takes at most ${MAX_IMAGES} images. Attach fewer.`);
  return paths.map(loadImage);
}

function loadImage(path: string): Image {
  const stats = ifExists(() => statSync(path));
  if (!stats?.isFile())
    throw new UsageError(`The image ${path} ${stats ? 'is not a file' : 'does not exist'}. Check the path.`);
  // No redaction can look inside an image.
  if ([path, realpathSync(path)].some((name) => isSecretFileName(basename(name))))
    throw new UsageError(`${path} is a secret file, and is never sent to a model.`);
  if (stats.size > MAX_BYTES) {
    const sizes = `${formatBytes(stats.size)}, and the limit is ${formatBytes(MAX_BYTES)}`;
    throw new UsageError(`The image ${path} is ${sizes}. Scale it down or crop it.`);
  }
  const bytes = readFileSync(path);
  const head = bytes.toString('hex', 0, 12);
  const [mediaType] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(head)) ?? [];
  if (!mediaType) throw new UsageError(`${path} is not a PNG, JPEG, GIF or WebP image. Convert it to one of those.`);
  return { mediaType, base64: bytes.toString('base64') };
}
