// Bundles the program into dist/.
import { chmodSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'rolldown';
import { notices } from './notices.mjs';

const root = join(import.meta.dirname, '..');
const dist = join(root, 'dist');
const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const entries = {
  bugbuster: 'src/clients/cli/launcher.ts',
  'engine-host': 'src/models/embedded/host/main.ts',
};

rmSync(dist, { recursive: true, force: true });
for (const [name, input] of Object.entries(entries)) {
  if (!existsSync(join(root, input))) continue;
  await build({
    cwd: root,
    input: { [name]: input },
    platform: 'node',
    plugins: [notices(name)],
    // Only packages with native code stay outside the bundle.
    external: Object.keys(dependencies),
    output: {
      dir: dist,
      format: 'cjs',
      minify: true,
      entryFileNames: '[name].cjs',
      chunkFileNames: '[name]-[hash].cjs',
    },
  });
  chmodSync(join(dist, `${name}.cjs`), 0o755);
}
