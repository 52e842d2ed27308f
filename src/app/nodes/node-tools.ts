import * as z from 'zod/mini';
import { Failure, Refusal } from '../../base/errors.ts';
import { allows, type TrustedNode, trustedNodes } from '../../links/nodes/trust-store.ts';
import type { Emit } from '../../protocol/events.ts';
import type { Tool } from '../../tools/tool.ts';
import type { Environment } from '../environment.ts';

function askNodeTool({ home, redactor }: Environment, known: TrustedNode, emit: Emit): Tool<{ question: string }> {
  const { name } = known;
  return {
    name: `ask_node_${name}`,
    description: `Ask the agent on the machine ${name} about the project there. It only reads, and sees only the question.`,
    schema: z.object({ question: z.string().check(z.minLength(1), z.maxLength(4000)) }),
    async plan(args) {
      const { exchangeWhileTrusted, stillTrusted } = await import('../../links/nodes/exchange.ts');
      let node: TrustedNode;
      try {
        node = stillTrusted(home, known, 'question');
      } catch (error) {
        throw error instanceof Failure ? new Refusal(error.message) : error;
      }
      redactor.add(node.token);
      const question = redactor.redact(args.question);
      const destination = `${name} (${node.address})`;
      return {
        summary: question,
        effects: [{ kind: 'declared', level: 2, why: `sends the question to the node ${destination}` }],
        detached: true,
        destination,
        async run({ signal, outputLimit }) {
          // The words of a failure may be the node's too.
          emit({ type: 'outside.content', source: `the node ${name}` });
          try {
            const { answer } = await exchangeWhileTrusted(home, node, 'question', { body: { question }, signal });
            const rest = answer.length > outputLimit ? '\n[The rest is cut off. Ask for less.]' : '';
            return { output: redactor.redactSlice(answer, 0, outputLimit - rest.length) + rest };
          } catch (error) {
            if (!(error instanceof Failure)) throw error;
            return { output: error.message, failed: true };
          }
        },
      };
    },
  };
}

/** One tool for each node that may be asked questions from this project, so that a yes to one is none to another. */
export function nodeTools(environment: Environment, emit: Emit): Tool[] {
  const { home, project, config } = environment;
  if (config.security.profile === 'strict' || config.security.device_only) return [];
  return trustedNodes(home)
    .filter((node) => allows(node, 'workspace') && node.project === project.root)
    .map((node) => askNodeTool(environment, node, emit));
}
