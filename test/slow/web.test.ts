import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { createWorld } from '../support/world.ts';
import { inNamespace } from '../web/namespace.ts';

test('a client on another machine is served, and listed among what left this one', async () => {
  const server = { host: '0.0.0.0', lan_token: `a${randomBytes(24).toString('hex')}` };
  const world = await createWorld({ config: { server } });
  const { stdout } = await inNamespace(
    world,
    `set -e
    unshare --net sleep 600 & peer=$!
    until [ "$(readlink /proc/$peer/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.05; done
    via="nsenter --net=/proc/$peer/ns/net"
    ip link add here type veth peer name there netns $peer
    ip address add 192.0.2.1/24 dev here; ip link set here up
    $via ip address add 192.0.2.2/24 dev there; $via ip link set there up
    serve --allow-lan --share none; echo $origin
    api /sessions
    api /sessions -H 'Host: example.invalid' -o /dev/null -w '%{http_code}'`,
    { PATH: `${world.env.PATH}:/usr/sbin:/sbin` },
  );
  expect(stdout).toMatch(/^https:\/\/192\.0\.2\.1:\d+\n\[\]\n403\n$/);
  expect(await world.audit('--external')).toMatchObject([{ name: 'serve-lan', destination: '192.0.2.2' }]);
});
