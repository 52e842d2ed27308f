import type { Environment } from '../../app/environment.ts';
import { chooseFirstModel } from '../../app/first-run.ts';
import { type ActionFlags, withMachine } from './action-prompt.ts';

/** Asks in the terminal which model to use from now on. */
export async function askForFirstModel(environment: Environment, flags: ActionFlags): Promise<void> {
  await withMachine(
    flags,
    () => false,
    (machine, client) => chooseFirstModel(environment, machine, client),
  );
}
