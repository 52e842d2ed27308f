import { ACTIONS } from '../../../actions/catalog.ts';
import { type ActionFlags, withMachine } from '../action-prompt.ts';
import { print } from '../output.ts';

export function list(): number {
  for (const [name, { argument = '', description }] of Object.entries(ACTIONS))
    print(`${`${name} ${argument}`.padEnd(20)} ${description}\n`);
  return 0;
}

export async function run(name: string, argument: string | undefined, flags: ActionFlags): Promise<number> {
  const changed = await withMachine(
    flags,
    () => false,
    (machine, client) => machine.run(name, argument, client),
  );
  print(`${name}: ${changed ? 'done, and checked' : 'nothing to do'}.\n`);
  return 0;
}
