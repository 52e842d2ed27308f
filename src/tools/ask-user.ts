import * as z from 'zod/mini';
import type { Tool } from './tool.ts';

const schema = z.object({
  question: z.string().check(z.maxLength(4000)),
  options: z.optional(z.array(z.string().check(z.maxLength(300))).check(z.maxLength(9))),
});

type Ask = (question: string, options: string[], signal: AbortSignal) => Promise<string>;

export function askUserTool(ask: Ask): Tool<z.infer<typeof schema>> {
  return {
    name: 'ask_user',
    description: 'Ask the user, when you cannot go on without their choice.',
    schema,
    plan: ({ question, options = [] }) => ({
      summary: question,
      effects: [],
      async run({ signal }) {
        const advice = await ask(question, options, signal);
        return advice ? { output: 'The user answered.', advice } : { output: 'The user gave no answer.' };
      },
    }),
  };
}
