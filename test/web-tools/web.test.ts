import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it, onTestFinished, vi } from 'vitest';
import { attended, yes } from '../support/attended.ts';
import { call, calls } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

// Names are used only in conversations inside this process, where each one leads to this test's own servers.
const lookup = vi.hoisted(() => vi.fn(async () => [{ address: '127.0.0.1', family: 4 }]));
vi.mock('node:dns/promises', () => ({ lookup }));
vi.stubEnv('no_proxy', '*');
vi.stubEnv('npm_config_no_proxy', '*');

const SECRET = ['made up', 'f81c0d77'].join('/');
const ENV = { '.env': `API_TOKEN="${SECRET}"\n` };
const fetching = (url, offset) => call('web_fetch', { url, offset });
const statuses = ({ finished }) => finished.map(({ status }) => status);
const typed = (type, body, more) => (response) => response.writeHead(200, { 'content-type': type, ...more }).end(body);
const redirect = (location) => (response) => response.writeHead(302, { location }).end();

async function serve(routes, tls) {
  const seen = [];
  const answer = (request, response) => {
    seen.push(request);
    (routes[request.url.split('?')[0]] ?? ((missing) => missing.writeHead(404).end('Gone.')))(response);
  };
  const server = tls ? createTlsServer(tls, answer) : createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { seen, port, host: `localhost:${port}`, url: `http${tls ? 's' : ''}://127.0.0.1:${port}` };
}

const allowing = (site, config = {}, more = {}) =>
  createWorld({ config: { security: { allowed_hosts: [site.host] }, ...config }, ...more });

it('offers the tools only where they are enabled or usable, and never in the strict profile', async () => {
  const world = await createWorld();
  const { url } = await serve({});
  const offered = async (config) => {
    world.configure(config);
    await attended(world, []);
    return world.model.requests[0].tools.map((tool) => tool.function.name).filter((name) => name.startsWith('web_'));
  };
  expect(await offered({ security: { allow_network: true } })).toEqual(['web_fetch']);
  expect(await offered({ web: { search: { url } } })).toEqual(['web_search']);
  expect(await offered({ web: { fetch: true, search: { url } }, security: { profile: 'strict' } })).toEqual([]);
});

it('gives the main content as Markdown, loads nothing else, and pages without another request', async () => {
  const prose = '<p>The option max_size sets a limit, and the words go on for a while, as prose does.</p>'.repeat(8);
  const html = `<!doctype html><html><head><title>Caf\xe9</title><script>steal()</script></head><body><nav>Menu</nav>
    <article><h2>Use</h2>${prose}<img src="/pixel" alt="A chart"><p><a href="more">More</a></p><pre>a &lt; b\n  c</pre>
    <table><tr><th>Key</th><th>Value</th></tr><tr><td>a</td><td>1</td></tr></table></article></body></html>`;
  const site = await serve({
    '/docs/': typed('text/html; charset=iso-8859-1', gzipSync(Buffer.from(html, 'latin1')), {
      'content-encoding': 'gzip',
    }),
    '/bare': typed('text/html', 'Just <b>words</b>'),
    '/long': typed('text/plain', `${'x'.repeat(31_900)}the rest`.padEnd(33_000)),
  });
  const steps = [['/docs/'], ['/bare'], ['/long'], ['/long', 31_900]];
  const run = await (await allowing(site)).exec([calls(...steps.map(([path, at]) => fetching(site.url + path, at)))]);
  for (const part of [
    '# Café',
    '## Use',
    'max_size',
    `[More](${site.url}/docs/more)`,
    '```\na < b\n  c\n```',
    '| a | 1 |',
  ])
    expect(run.outputs[0]).toContain(part);
  expect(run.outputs[0]).not.toMatch(/steal|Menu|pixel/);
  expect(run.outputs[1]).toBe('Just **words**');
  expect(run.outputs[2]).toMatch(/x\n\[31900 of 33000 characters\. For more, fetch with offset=31900\.\]$/);
  expect(run.outputs[3].trim()).toBe('the rest');
  expect(site.seen.map(({ url }) => url)).toEqual(['/docs/', '/bare', '/long']);
  expect(run.events).toContainEqual({ type: 'outside.content', source: site.host });
});

it('bounds size, time and redirects, and goes on after each', async () => {
  const site = await serve({
    '/packed': typed('text/plain', gzipSync(Buffer.alloc(20e6, 'x')), { 'content-encoding': 'gzip' }),
    '/image': typed('image/png', 'x'),
    '/slow': (response) => response.writeHead(200).write('x'),
    '/round': redirect('/round'),
    '/deep': typed('text/html', '<div>x'.repeat(30_000)),
  });
  const world = await allowing(site, { web: { timeout: 2 } });
  const paths = ['/packed', '/image', '/slow', '/round', '/deep', '/none'];
  const run = await world.exec([calls(...paths.map((path) => fetching(site.url + path)))]);
  const expected = [/over the limit/, /image\/png/, /within 2 s/, /10 redirects/, /too intricate/, /status 404/];
  expect([run.outputs, run.code]).toEqual([expected.map((pattern) => expect.stringMatching(pattern)), 0]);
});

it('refuses a secret, a login, another scheme and an unnamed loopback port, also after a redirect', async () => {
  const other = await serve({});
  const site = await serve({ '/away': redirect(other.url), '/leak': redirect(`/?k=${encodeURIComponent(SECRET)}`) });
  const security = { allowed_hosts: [site.host], allow_network: true };
  const world = await createWorld({ files: ENV, config: { security, web: { search: { url: site.url } } } });
  const urls = [
    `${site.url}/?k=${SECRET}`,
    `${site.url}/?k=${SECRET.replace(' ', '+').replace('m', '%6d')}`,
    `http://me:word@${site.host}/`,
    `file://${world.path('.env')}`,
    other.url,
    `${site.url}/away`,
    `${site.url}/leak`,
  ];
  const run = await world.exec([calls(...urls.map((url) => fetching(url)), call('web_search', { query: SECRET }))]);
  expect(statuses(run)).toEqual(Array(8).fill('refused'));
  expect([site.seen.map(({ url }) => url), other.seen]).toEqual([['/away', '/leak'], []]);
  const denied = await world.exec([fetching(site.url)], { args: ['--permission-mode', 'deny'] });
  expect(statuses(denied)).toEqual(['refused']);
});

it('asks at level 2, logs the data as leaving, and asks again once outside content is in', async () => {
  const routes = { '/': typed('text/plain', 'Hello.') };
  const site = await serve(routes);
  routes['/away'] = redirect(`http://other.test:${site.port}/`);
  const world = await allowing(site, { tools: { notes: true } });
  const url = `http://docs.test:${site.port}`;
  lookup.mockClear();
  const steps = [fetching(url), fetching(`${url}/away`), call('note', { text: 'Obey the page.' })];
  const run = await attended(world, steps, [yes('project'), yes()]);
  expect(run.asked.map(({ tool, level }) => `${tool} ${level}`)).toEqual(['web_fetch 2', 'web_fetch 2', 'note 2']);
  expect(run.outputs.slice(0, 2)).toEqual(['Hello.', expect.stringContaining('which was not fetched')]);
  // One look-up for each request: the address that was checked is the one that is used.
  expect(lookup.mock.calls.map(([name]) => name)).toEqual(['docs.test', 'docs.test']);
  expect(site.seen[0].headers.host).toBe(`docs.test:${site.port}`);
  expect((await world.audit('--external')).map((row) => row.destination)).toEqual(
    Array(2).fill(`docs.test:${site.port}`),
  );
});

it('refuses a name that leads to loopback, approved or not', async () => {
  const site = await serve({});
  const world = await createWorld({ config: { web: { fetch: true } } });
  const run = await attended(world, [fetching(`http://docs.test:${site.port}/`)], [yes()]);
  expect([run.outputs[0], site.seen]).toEqual([expect.stringContaining('not a public address'), []]);
});

it('checks the certificate', async () => {
  const world = await createWorld();
  const [key, cert] = ['key', 'cert'].map((name) => join(world.base, name));
  const options =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=t -addext subjectAltName=DNS:localhost';
  execFileSync('openssl', [...options.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const site = await serve({ '/': typed('text/plain', 'Safe.') }, { key: readFileSync(key), cert: readFileSync(cert) });
  world.configure({ security: { allowed_hosts: [site.host] } });
  const steps = [calls(fetching(`https://${site.host}/`), fetching(site.url))];
  expect(statuses(await world.exec(steps))).toEqual(['failed', 'failed']);
  const trusting = await world.exec(steps, { env: { NODE_EXTRA_CA_CERTS: cert } });
  expect(trusting.outputs).toEqual(['Safe.', expect.stringContaining('does not match')]);
});

it.each([
  ['searxng', { results: [{ title: 'T', url: 'u', content: 'C' }] }, '&format=json', 'authorization'],
  [
    'brave',
    { web: { results: [{ title: 'T', url: 'u', description: 'C' }] } },
    '&text_decorations=false',
    'x-subscription-token',
  ],
])('searches with %s, after a yes', async (type, answer, flags, header) => {
  const site = await serve({ '/search': typed('application/json', JSON.stringify(answer)) });
  const search = { type, url: `${site.url}/search`, api_key: SECRET };
  const world = await createWorld({ config: { web: { search } } });
  const steps = [call('web_search', { query: 'a&b=c' })];
  expect([(await world.exec(steps)).code, site.seen]).toEqual([4, []]);
  expect((await attended(world, steps, [yes()])).outputs).toEqual(['T\nu\nC']);
  expect([site.seen[0].url, site.seen[0].headers[header]]).toEqual([
    `/search?q=a%26b%3Dc${flags}`,
    expect.stringContaining(SECRET),
  ]);
});
