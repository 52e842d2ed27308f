// `npm run demo`: installs, builds, and passes its arguments to `bugbuster demo`.
import { attended, BIN, build, installPackages, run, say } from './setup.mjs';

installPackages();
say('Building bugbuster');
build();
// Running this is the yes to the downloads. A system package is still asked about, where there is somebody to ask.
process.exit(run([process.execPath, BIN, 'demo', attended ? '--download' : '--yes', ...process.argv.slice(2)]));
