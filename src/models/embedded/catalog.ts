export interface CatalogEntry {
  name: string;
  /** `owner/repo` on the hub. */
  repo: string;
  /** The GGUF file: one of the repository's, or the one that is made from its safetensors. */
  file: string;
  /** The size of the download, for asking the user. The hub's own figure is what a download is checked against. */
  downloadBytes: number;
  /** The machine memory with which it runs beside an editor and a browser. */
  memoryBytes: number;
  licence: string;
  /** `agent`: drives the tools itself. `small`: needs the harness to explore. `smoke`: only shows that the engine runs. */
  grade: 'agent' | 'small' | 'smoke';
}

const GIB = 1024 ** 3;

/** Best first. */
export const CATALOG: readonly CatalogEntry[] = [
  {
    name: 'qwen3.6-35b-a3b',
    repo: 'unsloth/Qwen3.6-35B-A3B-GGUF',
    file: 'Qwen3.6-35B-A3B-UD-Q4_K_M.gguf',
    downloadBytes: 22_134_528_992,
    memoryBytes: 32 * GIB,
    licence: 'Apache-2.0',
    grade: 'agent',
  },
  {
    name: 'qwen3.5-9b',
    repo: 'unsloth/Qwen3.5-9B-GGUF',
    file: 'Qwen3.5-9B-Q4_K_M.gguf',
    downloadBytes: 5_680_522_464,
    memoryBytes: 16 * GIB,
    licence: 'Apache-2.0',
    grade: 'agent',
  },
  {
    name: 'qwen3.5-4b',
    repo: 'unsloth/Qwen3.5-4B-GGUF',
    file: 'Qwen3.5-4B-Q4_K_M.gguf',
    downloadBytes: 2_740_000_000,
    memoryBytes: 8 * GIB,
    licence: 'Apache-2.0',
    grade: 'agent',
  },
  {
    name: 'qwen3.5-2b',
    repo: 'unsloth/Qwen3.5-2B-GGUF',
    file: 'Qwen3.5-2B-Q4_K_M.gguf',
    downloadBytes: 1_280_835_840,
    memoryBytes: 4 * GIB,
    licence: 'Apache-2.0',
    grade: 'small',
  },
  {
    name: 'smollm2-1.7b',
    repo: 'HuggingFaceTB/SmolLM2-1.7B-Instruct',
    file: 'SmolLM2-1.7B-Instruct-Q8_0.gguf',
    downloadBytes: 3_422_777_952,
    memoryBytes: 4 * GIB,
    licence: 'Apache-2.0',
    grade: 'small',
  },
  {
    name: 'smollm2-135m',
    repo: 'HuggingFaceTB/SmolLM2-135M-Instruct',
    file: 'SmolLM2-135M-Instruct-Q8_0.gguf',
    downloadBytes: 269_060_552,
    memoryBytes: 1 * GIB,
    licence: 'Apache-2.0',
    grade: 'smoke',
  },
];

export function catalogEntry(name: string): CatalogEntry | undefined {
  return CATALOG.find((entry) => entry.name === name.toLowerCase());
}

/** Firmware and the kernel keep some memory, so a machine sold with 16 GB reports about 15. */
const REPORTED_SHARE = 0.9;

/** The useful models for a machine, best first. The small ones are always among them, so the list is never empty. */
export function candidatesFor(memoryBytes: number): CatalogEntry[] {
  return CATALOG.filter(
    (entry) =>
      entry.grade === 'small' || (entry.grade === 'agent' && entry.memoryBytes * REPORTED_SHARE <= memoryBytes),
  );
}

/** The models that can fix the bundled example on any machine, smallest download first. */
export function demoCandidates(): CatalogEntry[] {
  return CATALOG.filter((entry) => entry.grade === 'small').sort((a, b) => a.downloadBytes - b.downloadBytes);
}
