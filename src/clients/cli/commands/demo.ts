import { prepareDemo } from '../../../app/demo.ts';
import { quoted } from '../../../base/command-line.ts';
import type { Failure } from '../../../base/errors.ts';
import { findProgram } from '../../../base/find-program.ts';
import { packageFile } from '../../../base/installation.ts';
import { type ActionFlags, withMachine } from '../action-prompt.ts';
import { withSession } from '../attach.ts';
import { inert } from '../terminal-text.ts';

/** A word as a shell must be given it. */
function whatNext(copy: string, provider: string, model: string | undefined): string {
  const chosen = ['--provider', provider, ...(model === undefined ? [] : ['--model', model])].map(quoted).join(' ');
  const lines = [
    `The copy is in ${copy}. Try:`,
    ...(findProgram('bugbuster', process.env)
      ? []
      : [`  alias bugbuster=${quoted(quoted(packageFile('dist', 'bugbuster.cjs')))}`]),
    `  cd ${quoted(copy)}`,
    '  bugbuster diff          # what changed',
    '  bugbuster audit list    # every call, and what left this machine',
    '  bugbuster undo          # take it back',
    'Then, in a project of your own with a failing test:',
    `  bugbuster fix ${chosen}`,
  ];
  return `\n${inert(lines.join('\n'))}\n`;
}

export async function demo(flags: ActionFlags & { download?: boolean }): Promise<number> {
  const { environment, model } = await withMachine(
    flags,
    ({ system }) => Boolean(flags.download) && !system,
    (machine, client) => {
      const onNoSandbox = (failure: Failure): void => {
        if (!client.attended) throw failure;
        process.stderr.write(`${inert(failure.message)}\nWithout a sandbox, you are asked before each command.\n`);
      };
      return prepareDemo(machine, flags, { ...client, onNoSandbox });
    },
  );
  const exitCode = await withSession({ ...flags, model }, (session) => session.fix(), environment);
  process.stderr.write(whatNext(environment.project.root, environment.config.default_provider, model));
  return exitCode;
}
