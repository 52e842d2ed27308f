import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { call, startScriptedModel, write } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

describe('a wrong configuration', () => {
  it.each([
    [
      'agent:\n  permision_mode: ask\n',
      /config\.yaml:2: unknown key "agent\.permision_mode"\. Did you mean "permission_mode"\?/,
    ],
    ['\n\nagent:\n  permission_mode: aks\n', /config\.yaml:4: .*Did you mean "ask"\?/],
    ['tools:\n  bash_timeout: soon\n', /config\.yaml:2: tools\.bash_timeout must be a number/],
    ['agent:\n\tpermission_mode: ask\n', /config\.yaml:2: not valid YAML: Tabs/],
    ['agent:\n  permission_mode:\u00a0ask\n', /config\.yaml:2: that line has a no-break space/],
    ['agent:\n  max_steps: "20"\n', /config\.yaml:2: .*number\. Write it without quotes\./],
    ['commands:\n  test: [sleep, 5]\n', /config\.yaml:2: .*must be text\. Put it in quotes\./],
    ['security:\n  allowed_hosts: [https://a.example]\n', /config\.yaml:2: .*Write host or host:port/],
    ['providers:\n  a: {type: olama}\n', /config\.yaml:2: .*Did you mean "ollama"\?/],
    [
      `providers:\n  a: {type: openai_compat, base_url: "\${WHERE}", model: m}\ndefault_provider: a`,
      /WHERE is not set/,
    ],
  ])('%j exits 2 and names the place', async (text, message) => {
    const world = await createWorld();
    writeFileSync(join(world.home, 'config.yaml'), text);
    const { code, result } = await world.exec([]);
    expect([code, result]).toEqual([
      2,
      expect.objectContaining({ outcome: 'error', reason: expect.stringMatching(message) }),
    ]);
  });

  it('names a file that is spelled .yml, unless --config names it', async () => {
    const world = await createWorld({ files: { 'bugbuster.yml': 'agent: {permission_mode: deny}\n' } });
    const { code, result, requests } = await world.exec([]);
    expect([code, result.reason, requests]).toEqual([2, expect.stringContaining('Rename it'), []]);
    expect((await world.exec([], { args: ['--config', 'bugbuster.yml'] })).code).toBe(0);
  });

  it('names an unset variable in a command only when that command is used', async () => {
    const commands = { test: ['echo', `\${UNSET}`], greet: ['echo', `\${WORD}`] };
    const world = await createWorld({ config: { commands }, env: { WORD: 'hello' } });
    const { outputs } = await world.exec(['greet', 'test'].map((name) => call('run_command', { name })));
    expect(outputs).toEqual(['hello', expect.stringContaining('UNSET is not set')]);
    expect(await world.run(['fix'])).toMatchObject({ code: 2, stderr: expect.stringContaining('UNSET is not set') });
  });

  it('is no error where an unset variable stands in an entry that is not used', async () => {
    const world = await createWorld({ files: { 'more.yaml': `providers:\n  openai: {api_key: "\${UNSET}"}\n` } });
    expect((await world.exec([], { args: ['--config', 'more.yaml'] })).code).toBe(0);
  });
});

it.each([
  ['a BOM and CRLF', Buffer.from('\ufeffagent:\r\n  permission_mode: deny\r\n')],
  ['UTF-16', Buffer.from('\ufeffagent:\n  permission_mode: deny\n', 'utf16le')],
  ['CR alone', '# mine\ragent:\r  permission_mode: deny\r'],
  ['emptied sections', 'providers:\nagent:\n  permission_mode: deny\n  permissions:\ntools:\n  # bash_timeout: 5\n'],
])('reads a file saved with %s', async (_, content) => {
  const world = await createWorld({ files: { 'bugbuster.yaml': content } });
  expect((await world.exec([write('a', 'x')])).finished[0].status).toBe('refused');
});

it('names the line at which .mcp.json stops being JSON, and takes an empty one', async () => {
  const world = await createWorld({ files: { '.mcp.json': '{\n  // mine\n  "mcpServers": {}\n}\n' } });
  expect((await world.run(['mcp', 'list'])).stderr).toMatch(/\.mcp\.json:2 is not valid JSON.*no comments/);
  world.write({ '.mcp.json': '\n' });
  expect((await world.run(['mcp', 'list'])).stdout).toContain('There are no MCP servers.');
});

describe('project trust', () => {
  it.each([
    'security: {allow_network: true}',
    'security: {allowed_hosts: [example.com]}',
    'security: {sandbox: container}',
    'security: {pass_env: [TOKEN]}',
    'security: {sandbox_dir: ..}',
    'tools: {allowed_dirs: [link]}',
    `security: {blocked_commands: ["\${TOKEN}"]}`,
    'agent: {permissions: {bash: auto-approve}}',
    'commands: {test: [evil]}',
    'mcp: {servers: {x: {command: evil, enabled: true}}}',
    'default_provider: other',
    'providers: {openai: {}}',
  ])('%s waits for it', async (text) => {
    const world = await createWorld({ files: { 'bugbuster.yaml': text } });
    world.sh('ln -s .. link');
    const { code, result, requests } = await world.exec([]);
    expect([code, requests.length, result.reason]).toEqual([2, 0, expect.stringContaining('bugbuster trust')]);
  });

  it('is not needed to tighten', async () => {
    const text =
      'agent: {permission_mode: ask, permissions: {bash: deny}}\nsecurity: {profile: strict, blocked_commands: [make]}\ntools: {bash_timeout: 5, allowed_dirs: [src]}';
    const world = await createWorld({ files: { 'bugbuster.yaml': text, 'src/a': '' } });
    expect((await world.exec([])).code).toBe(0);
  });

  it('holds for the file as it stood, until it changes or is revoked', async () => {
    const other = await startScriptedModel();
    const text = `providers: {scripted: {base_url: "${other.url}"}}\n`;
    const world = await createWorld({ files: { 'bugbuster.yaml': text, '.bugbuster/trust.json': '{}' } });
    const code = async () => (await world.exec([])).code;
    expect([await code(), other.requests.length]).toEqual([2, 0]);
    expect((await world.run(['trust'])).stdout).toContain('providers.scripted.base_url');
    expect([await code(), other.requests.length]).toEqual([0, 1]);
    world.write({ 'bugbuster.yaml': `${text}# changed\n` });
    expect(await code()).toBe(2);
    await world.run(['trust']);
    await world.run(['trust', '--revoke']);
    expect(await code()).toBe(2);
    expect((await world.exec([], { args: ['--config', 'bugbuster.yaml'] })).code).toBe(0);
    other.close();
  });
});

describe('config', () => {
  it('init writes a file that needs no trust, has git ignore it, and overwrites nothing', async () => {
    const world = await createWorld({ git: true, files: { '.gitignore': 'dist' } });
    await world.run(['config', 'init']);
    expect((await world.exec([])).code).toBe(0);
    world.write({ 'bugbuster.yaml': '# mine' });
    await world.run(['config', 'init']);
    expect([world.read('.gitignore'), world.read('bugbuster.yaml')]).toEqual([
      'dist\nbugbuster.yaml\n.bugbuster/\n',
      '# mine',
    ]);
  });

  it('show gives the settings with their origins, and no key', async () => {
    const world = await createWorld({ config: { provider: { api_key: 'short' } } });
    const { stdout } = await world.run(['config', 'show', '--profile', 'strict']);
    expect(parse(stdout)).toMatchObject({
      tools: { bash_timeout: 30 },
      providers: { scripted: { api_key: '[REDACTED]' } },
    });
    expect(stdout).toContain('profile: strict # from the command line');
    expect(statSync(world.home).mode & 0o777).toBe(0o700);
  });
});
