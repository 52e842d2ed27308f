import { diagnose } from '../../../app/doctor/doctor.ts';
import { repair } from '../../../app/doctor/repair.ts';
import type { ResultEvent } from '../../../protocol/events.ts';
import type { Finding } from '../../../protocol/findings.ts';
import { type ActionFlags, withMachine } from '../action-prompt.ts';
import { print, printJson } from '../output.ts';
import { indented, inert, type Paint, painterFor } from '../terminal-text.ts';

const COLOURS = { ok: 'green', warning: 'yellow', broken: 'red' } as const;
const MARGIN = 9;
const LABEL_WIDTH = 10;

function describe({ subject, status, statements }: Finding, paint: Paint): string {
  const lines = statements.map(({ label, text }) => {
    const body = indented(inert(text), ' '.repeat(MARGIN + LABEL_WIDTH)).trimStart();
    return `${' '.repeat(MARGIN)}${paint('dim', label.padEnd(LABEL_WIDTH))}${body}\n`;
  });
  const title = inert(subject).replaceAll('\n', ' ');
  return `${paint(COLOURS[status], status.padEnd(MARGIN))}${paint('bold', title)}\n${lines.join('')}`;
}

export async function doctor(flags: ActionFlags & { repair?: boolean }): Promise<number> {
  const findings = flags.repair
    ? await withMachine(
        flags,
        () => false,
        (machine, client) => repair(flags, machine, client),
      )
    : await diagnose(flags, new AbortController().signal);
  const broken = findings.filter(({ status }) => status === 'broken').map(({ subject }) => subject);
  const exitCode = broken.length > 0 ? 1 : 0;
  const reason = exitCode ? `Broken: ${broken.join(', ')}.` : 'Nothing is broken.';
  if (flags.json) {
    for (const finding of findings) printJson({ type: 'finding', ...finding });
    const outcome = exitCode ? 'error' : 'done';
    printJson({ type: 'result', outcome, reason, session: null, changed: [], exitCode } satisfies ResultEvent);
  } else {
    const paint = painterFor(process.stdout);
    const canRepair = !flags.repair && findings.some(({ action }) => action);
    const hint = canRepair ? ' To be asked about each proposal, run: bugbuster doctor --repair' : '';
    print(`${findings.map((finding) => describe(finding, paint)).join('')}\n${inert(reason)}${hint}\n`);
  }
  return exitCode;
}
