import { machineMemory, modelChoices, setUpModel } from '../../../app/model-setup.ts';
import { embeddedModels } from '../../../app/status.ts';
import { formatBytes } from '../../../base/byte-size.ts';
import { openHome } from '../../../base/home.ts';
import type { Proposal } from '../../../gate/action-gate.ts';
import { type ActionFlags, withMachine } from '../action-prompt.ts';
import { print, printTable } from '../output.ts';
import { inert } from '../terminal-text.ts';

const GOOD_FOR = { agent: 'any task', small: 'fix', smoke: 'testing' };

export function list(): number {
  const rows = [
    ['NAME', 'SIZE', 'MEMORY', 'GOOD FOR', 'LICENCE', 'PULLED'],
    ...embeddedModels(openHome(process.env)).map(({ name, bytes, memoryBytes, grade, licence, pulled }) => [
      inert(name),
      formatBytes(bytes),
      memoryBytes ? formatBytes(memoryBytes) : '-',
      grade ? GOOD_FOR[grade] : '-',
      licence ?? '-',
      pulled ? 'yes' : 'no',
    ]),
  ];
  printTable(rows);
  print(`\nWith ${formatBytes(machineMemory())} of memory, \`bugbuster models pull\` takes ${modelChoices()[0]}.\n`);
  return 0;
}

export async function pull(name: string | undefined, flags: ActionFlags): Promise<number> {
  let refused = false;
  // Naming a model is the yes to that one alone. Naming none is the yes to whichever is best, though somebody who is
  // there gets to see its size first.
  const isAgreed = ({ action }: Proposal, attended: boolean): boolean =>
    action === 'install-engine' || (name === undefined ? !attended : !refused);
  const model = await withMachine(flags, isAgreed, (machine, client) =>
    setUpModel(machine, modelChoices(name), {
      ...client,
      onRefusal(reason) {
        refused = true;
        client.onRefusal(reason);
      },
    }),
  );
  print(inert(`${model} is ready. Use it with: bugbuster fix --provider embedded --model ${model}\n`));
  return 0;
}

export async function remove(name: string, flags: ActionFlags): Promise<number> {
  await withMachine(
    flags,
    () => true,
    (machine, client) => machine.run('remove-model', name, client),
  );
  print(inert(`Removed ${name}.\n`));
  return 0;
}
