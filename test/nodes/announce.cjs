// Announces the services that it is given, inside the test's network, with packets that are not mDNS among them.
const { createSocket } = require('node:dgram');
const { Bonjour } = require('bonjour-service');

const { address, services } = JSON.parse(process.argv[2]);
const bonjour = new Bonjour({ interface: address, bind: '0.0.0.0' });
for (const service of services) bonjour.publish({ probe: false, disableIPv6: true, ...service });
const noise = createSocket('udp4').bind(0, address, () => {
  setInterval(() => {
    for (const size of [1, 40, 20_000]) noise.send(Buffer.alloc(size, 0xc0), 5353, '224.0.0.251');
  }, 100);
  console.log('{}');
});
