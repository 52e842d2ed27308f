// Each `version-N` folder holds what that release stored. It never changes: every later release must open it whole.
import { cpSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { trustedNodes } from '../../src/links/nodes/trust-store.ts';
import { rememberedChoice } from '../../src/models/choice.ts';
import { keyedProviders } from '../../src/models/keys.ts';
import { inNamespace } from '../support/namespace.ts';
import { bash, write } from '../support/scripted-model.ts';
import { BIN, createWorld } from '../support/world.ts';

const versions = readdirSync(import.meta.dirname).filter((name) => name.startsWith('version-'));

/** Stored files name their project by its path, so the copy is mounted where it was made: under `/srv`. */
async function restored(version) {
  const world = await createWorld({ config: { mcp: { servers: { files: { command: 'true' } } } } });
  const srv = join(world.base, 'srv');
  cpSync(join(import.meta.dirname, version), srv, { recursive: true });
  cpSync(join(world.home, 'config.yaml'), join(srv, 'home/config.yaml'));
  // Under its own name, git would ignore it.
  renameSync(join(srv, 'project/bugbuster.yaml.txt'), join(srv, 'project/bugbuster.yaml'));
  const run = (args) =>
    inNamespace(world, `mount --bind ${srv} /srv && cd /srv/project && ${BIN} ${args}`, {
      BUGBUSTER_HOME: '/srv/home',
    });
  return { world, run, home: join(srv, 'home'), read: (name) => readFileSync(join(srv, 'project', name), 'utf8') };
}

describe.each(versions)('what %s stored', (version) => {
  it('opens: the audit log and the undo store', async () => {
    const { run, read } = await restored(version);
    expect(await run('audit verify')).toContain('intact: 19 rows');
    expect(await run('diff')).toContain('-before\n+after');
    await run('undo');
    expect([read('a.txt'), read('gone.txt')]).toEqual(['before\n', 'kept by undo\n']);
    expect(await run('audit verify')).toContain('intact');
  });

  it('takes further turns in its undo store, and undoes both', async () => {
    const { world, run, read } = await restored(version);
    world.model.play([bash('rm a.txt new.txt')]);
    expect(await run('exec --json Remove')).toContain('"changed":["a.txt","new.txt"]');
    await run('undo');
    expect([read('a.txt'), read('new.txt')]).toEqual(['after\n', 'new\n']);
    await run('undo');
    expect([read('a.txt'), read('gone.txt')]).toEqual(['before\n', 'kept by undo\n']);
  });

  it('opens: the conversation, trust, notes and remembered answers', async () => {
    const { world, run, read } = await restored(version);
    world.model.play([write('.envrc', 'allowed')]);
    await run('exec --continue Again');
    const prompt = JSON.stringify(world.model.requests[0].messages);
    for (const words of ['Change the files.', 'Changed a.txt.', '1. Tests need no network.'])
      expect(prompt).toContain(words);
    expect(read('.envrc')).toBe('allowed');
  });

  it('opens: the chosen model, keyed providers, nodes and MCP switches', async () => {
    const { run, home } = await restored(version);
    expect(rememberedChoice(home)).toEqual({ name: 'ollama', entry: { type: 'ollama', model: 'some-model' } });
    expect(keyedProviders(home).get('openai')).toBe(true);
    expect(trustedNodes(home)).toMatchObject([{ name: 'box', level: 'trusted' }]);
    expect(await run('mcp list')).toMatch(/files.*\b(?:on|enabled)\b/);
  });
});
