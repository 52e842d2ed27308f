import { readFileSync } from 'node:fs';

const MARK = '?for-libraries';

/**
 * A rolldown plugin that gives bundled libraries a copy of zod of their own. A module lies in one chunk only, so with
 * a shared copy all that a lazily loaded library uses of zod would be read at every start.
 */
export function ownZod() {
  return {
    name: 'own-zod',
    resolveId: {
      filter: { id: /^zod(?:\/|$)|^\.\.?\/.*\.c?js$/ },
      async handler(source, importer = '', { kind }) {
        const fromLibrary = source.startsWith('zod') && /\/node_modules\/(?!zod\/)/.test(importer);
        if (!fromLibrary && !importer.endsWith(MARK)) return null;
        const resolved = await this.resolve(source, importer.replace(MARK, ''), { kind });
        return resolved && { ...resolved, id: resolved.id + MARK };
      },
    },
    load: {
      filter: { id: /\?for-libraries$/ },
      handler: (id) => readFileSync(id.replace(MARK, ''), 'utf8'),
    },
  };
}
