import { existsSync, readdirSync } from 'node:fs';
import { ifExists } from '../../base/errors.ts';

export interface Machine {
  platform: string;
  arch: string;
  /** An NVIDIA driver and the CUDA runtime, which the CUDA backend links against. */
  cuda: boolean;
  /** A GPU and the Vulkan loader. */
  vulkan: boolean;
}

export function thisMachine(env: NodeJS.ProcessEnv = process.env): Machine {
  const { platform, arch } = process;
  const namesIn = (folder: string): string[] => ifExists(() => readdirSync(folder)) ?? [];
  const nvidia = existsSync('/dev/nvidiactl') || existsSync('/usr/lib/wsl/lib/libcuda.so.1');
  if (!nvidia && !namesIn('/dev/dri').some((name) => name.startsWith('renderD'))) {
    return { platform, arch, cuda: false, vulkan: false };
  }
  const folders = ['/usr/lib', '/usr/lib64', '/usr/lib/x86_64-linux-gnu', '/usr/local/cuda/lib64', '/opt/cuda/lib64'];
  const libraries = [...folders, ...(env.LD_LIBRARY_PATH?.split(':') ?? [])].flatMap(namesIn);
  const has = (library: string): boolean => libraries.some((name) => name.startsWith(library));
  return { platform, arch, cuda: nvidia && has('libcublas.so'), vulkan: has('libvulkan.so') };
}

/** The prebuilt llama.cpp packages that a machine can use. Empty where there is none. */
export function backendsFor({ platform, arch, cuda, vulkan }: Machine): string[] {
  const byTarget: Record<string, string[]> = {
    'darwin-arm64': ['mac-arm64-metal'],
    'darwin-x64': ['mac-x64'],
    'linux-arm': ['linux-armv7l'],
    'linux-arm64': ['linux-arm64'],
    'linux-riscv64': ['linux-riscv64'],
    'linux-x64': [
      'linux-x64',
      ...(cuda ? ['linux-x64-cuda', 'linux-x64-cuda-ext'] : []),
      ...(vulkan ? ['linux-x64-vulkan'] : []),
    ],
  };
  return (byTarget[`${platform}-${arch}`] ?? []).map((name) => `@node-llama-cpp/${name}`);
}
