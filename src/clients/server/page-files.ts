import { readdirSync, readFileSync } from 'node:fs';
import type { Handler } from 'hono';
import { getMimeType } from 'hono/utils/mime';
import { packageFile } from '../../base/installation.ts';
import { type Env, Refused } from './requests.ts';

/** The built page, from memory: no request names a path on disk. */
export function pageFiles(): Handler<Env> {
  const names = readdirSync(packageFile('dist', 'web'));
  const files = new Map(names.map((name) => [name, new Uint8Array(readFileSync(packageFile('dist', 'web', name)))]));
  return (call) => {
    const name = call.req.path.slice(1) || 'index.html';
    const bytes = files.get(name);
    if (!bytes) throw new Refused(404, 'There is nothing at this address.');
    // Scripts and styles have their contents' hash in their names.
    const caching = /\.(?:js|css)$/.test(name) ? 'max-age=31536000, immutable' : 'no-cache';
    return call.body(bytes, 200, { 'content-type': getMimeType(name) ?? 'text/plain', 'cache-control': caching });
  };
}
