import * as z from 'zod/mini';
import type { Plan, Tool } from './tool.ts';

const schema = z.object({
  find: z.enum(['definition', 'references', 'symbols']),
  path: z.optional(z.string()),
  name: z.optional(z.string().check(z.minLength(1), z.maxLength(200))),
  line: z.optional(z.int().check(z.positive())),
});

export type LspArgs = z.infer<typeof schema>;

/** `plan` is given, so that its code is loaded with the first call. */
export function lspTool(plan: (args: LspArgs) => Promise<Plan>): Tool<LspArgs> {
  return {
    name: 'lsp',
    description:
      "Find the definition or references of a name used in path, or symbols: a file's, or all that match name",
    schema,
    plan,
  };
}
