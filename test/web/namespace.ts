import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BIN } from '../support/world.ts';

/** `serve ARGS` starts the server and sets `$origin` and `$token`. `api PATH CURL-ARGS` calls it. */
const PRELUDE = `
bugbuster() { "$NODE" "$BIN" "$@"; }
serve() {
  : >"$OUT"
  "$NODE" "$BIN" serve --port 0 "$@" >"$OUT" & server=$!
  until [ -s "$OUT" ]; do kill -0 $server || exit 1; sleep 0.05; done
  url=$(<"$OUT"); origin=$(dirname "$url"); token=$(cut -d= -f2 "$OUT")
}
api() { $via curl -sSk -m 20 -H "Authorization: Bearer $token" "$origin/api$1" "\${@:2}"; echo; }
`;

/** Runs a script in a network and process namespace of its own, where nothing of this machine can be reached. */
export function inNamespace(world, script, env = {}) {
  const alone = [
    '--unshare-user',
    '--unshare-net',
    '--unshare-pid',
    '--die-with-parent',
    '--uid',
    '0',
    '--cap-add',
    'ALL',
  ];
  return promisify(execFile)(
    'bwrap',
    [...alone, '--dev-bind', '/', '/', '--proc', '/proc', 'bash', '-c', PRELUDE + script],
    {
      cwd: world.project,
      env: { ...world.env, NODE: process.execPath, BIN, OUT: join(world.base, 'url'), ...env },
    },
  );
}
