import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../support/world.ts';

/** Takes the recipe from its descriptor, and refuses an overlay as a release before 0.11 does. */
const NO_OVERLAYS = `if [[ $1 == --args ]]; then
  mapfile -d '' -t -u "$2" recipe; exec 3<&-; set -- "\${recipe[@]}" "\${@:3}"
fi
for word; do [[ $word == --overlay-src ]] && { echo 'bwrap: Unknown option --overlay-src' >&2; exit 1; }; done`;

const SCRIPTS = {
  'as installed': '',
  'without overlays': NO_OVERLAYS,
  'without overlays or nesting': `${NO_OVERLAYS}\nfor word; do [[ $word == --cap-add ]] && exit 1; done`,
  'that exits 1': 'exit 1',
};

/** Puts the real bubblewrap first on the world's PATH, less one of its abilities. */
export function useBubblewrap(world, kind) {
  const real = world.sh('command -v bwrap').trim();
  writeFiles(world.base, { 'bubblewrap/bwrap': `#!/bin/bash --norc\n${SCRIPTS[kind]}\nexec ${real} "$@"\n` });
  chmodSync(join(world.base, 'bubblewrap/bwrap'), 0o755);
  world.env.PATH = `${join(world.base, 'bubblewrap')}:${world.env.PATH}`;
}
