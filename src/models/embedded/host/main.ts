// The engine process. It is started in the home's run folder, with the home as its argument.
import { serve } from './server.ts';

const [, script, home] = process.argv;
if (script === undefined || home === undefined) throw new Error('bugbuster starts this program itself.');
process.umask(0o077);
// The engine's native threads would keep the process alive.
serve(home, script).then(
  () => process.exit(0),
  (error: unknown) => {
    console.error(error);
    process.exit(1);
  },
);
