// `npm test`: installs what the tests need, builds, and passes its arguments to Vitest.
import { join } from 'node:path';
import { attended, BIN, build, installPackages, installPrograms, root, run } from './setup.mjs';

/** The system programs that the tests use, beyond the sandbox and what every Linux has. */
const PROGRAMS = ['bash', 'chromium', 'curl', 'git', 'ip', 'openssl', 'python3', 'tmux'];

installPackages();
build();
await installPrograms(PROGRAMS);
// The tests use the real sandbox, so a machine without one fails here, with the reason.
const sandbox = run([process.execPath, BIN, 'actions', 'run', 'install-sandbox', ...(attended ? [] : ['--yes'])]);
const vitest = join(root, 'node_modules', 'vitest', 'vitest.mjs');
process.exit(sandbox || run([process.execPath, vitest, 'run', ...process.argv.slice(2)]));
