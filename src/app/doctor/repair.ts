import { Failure } from '../../base/errors.ts';
import { type ActionClient, Declined } from '../../gate/action-gate.ts';
import type { Finding, Statement } from '../../protocol/findings.ts';
import type { Options } from '../environment.ts';
import type { Machine } from '../machine.ts';
import { diagnose } from './doctor.ts';

async function attemptRemedy({ action }: Finding, machine: Machine, client: ActionClient): Promise<Statement[]> {
  if (!action) return [];
  const statements: Statement[] = [];
  const confirm: ActionClient['confirm'] = async (proposal) => {
    const agreed = await client.confirm(proposal);
    if (agreed) statements.push({ label: 'approved', text: `${proposal.summary}.` });
    return agreed;
  };
  try {
    const ran = await machine.run(action.name, action.argument, { ...client, confirm });
    statements.push({
      label: 'checked',
      text: `${action.name} ${ran ? 'passed its own check' : 'has nothing to do'}.`,
    });
  } catch (error) {
    if (error instanceof Failure) statements.push({ label: 'seen', text: `${action.name} failed: ${error.message}` });
    else if (!(error instanceof Declined)) throw error;
  }
  return statements;
}

/** Puts each proposed action to the user. What was acted on is then looked at afresh, and gets that new status. */
export async function repair(options: Options, machine: Machine, client: ActionClient): Promise<Finding[]> {
  const before = await diagnose(options, client.signal);
  const histories = new Map<string, Statement[]>();
  for (const found of before) {
    const outcome = await attemptRemedy(found, machine, client);
    if (outcome.length > 0) histories.set(found.subject, [...found.statements, ...outcome]);
  }
  if (histories.size === 0) return before;
  return (await diagnose(options, client.signal)).map((found) => {
    const history = histories.get(found.subject) ?? [];
    histories.delete(found.subject);
    const isNew = ({ text }: Statement): boolean => !history.some((earlier) => earlier.text === text);
    return { ...found, statements: [...history, ...found.statements.filter(isNew)] };
  });
}
