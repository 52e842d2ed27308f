import { Refusal } from '../../base/errors.ts';
import type { Effect } from '../../protocol/effects.ts';
import type { Tool } from '../../tools/tool.ts';
import type { Case } from '../proof/judge.ts';

/**
 * The same tools, but the file tools say at once what would only be taken back later. `refusal` gives the reason why
 * a file may not be written. `model` is told of any command.
 */
export function limitedTools(
  tools: readonly Tool[],
  refusal: (path: string) => string | undefined,
  model: Case['model'],
): Tool[] {
  return tools.map((tool) => ({
    ...tool,
    async plan(args) {
      const plan = await tool.plan(args);
      const check = (effect: Effect): void => {
        const reason = effect.kind === 'write' ? refusal(effect.path) : undefined;
        if (reason) throw new Refusal(reason);
      };
      if (plan.effects.some(({ kind }) => kind === 'command')) model.ranCommands = true;
      else plan.effects.forEach(check);
      return plan;
    },
  }));
}
