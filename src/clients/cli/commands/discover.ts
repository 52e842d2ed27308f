import { loadEnvironment } from '../../../app/environment.ts';
import type { Found } from '../../../app/nodes/discovery.ts';
import { withNodes } from '../../../app/nodes/nodes.ts';
import { UsageError } from '../../../base/errors.ts';
import { type ActionFlags, withMachine } from '../action-prompt.ts';
import { print, printJson, printTable } from '../output.ts';
import { inert } from '../terminal-text.ts';

export function printFound(found: readonly Found[], json: boolean | undefined, ifNone: string): void {
  if (json) return void found.forEach(printJson);
  if (found.length === 0) return void process.stderr.write(`${ifNone}\n`);
  const rows = found.map(({ name, kind, address, source, level = '-' }) => [name || '-', kind, address, source, level]);
  printTable([['NAME', 'KIND', 'ADDRESS', 'FROM', 'TRUST'], ...rows.map((row) => row.map(inert))]);
  for (const { name, address, fingerprint, project, warning } of found) {
    const facts = [fingerprint && `key ${fingerprint}`, project && `takes questions from ${project}`, warning];
    if (fingerprint) print(inert(`\n${[`${name} (${address})`, ...facts.filter(Boolean)].join('\n  ')}\n`));
  }
  if (found.some(({ level }) => level === 'discovered'))
    print('\nA discovered node has not been contacted. To use its model: bugbuster nodes trust NAME\n');
}

export async function discover(flags: ActionFlags & { scan?: string; ports?: string }): Promise<number> {
  const { scan: range, ports, json } = flags;
  if (range === undefined) {
    if (ports !== undefined) throw new UsageError('--ports goes with --scan, such as: --scan 192.168.1.0/24');
    const advice = 'Nothing answered. Run `bugbuster serve` for the LAN on the other machine, or try: --scan RANGE';
    printFound(await withNodes(loadEnvironment(flags), (nodes) => nodes.discover()), json, advice);
    return 0;
  }
  const open = await withMachine(
    flags,
    () => false,
    (_machine, client) => withNodes(loadEnvironment(flags), (nodes) => nodes.scan({ range, ports }, client)),
  );
  printFound(open, json, 'None of those ports is open.');
  return 0;
}
