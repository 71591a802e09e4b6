// Neighbours in this list differ in both hue and lightness, and none is grey or red, which mean other things.
const palette = [
  "#2f81d6", "#f0923b", "#1f9e77", "#b07be8", "#e3c425", "#d1478f",
  "#5fd0e0", "#8a5a24", "#8fc93a", "#5040b8", "#f5a3c7", "#17666e",
];

/** Turning by this angle keeps any number of hues apart. */
const goldenAngle = 137.508;

/**
 * Gives each cluster a colour of its own, which is the same after a reload.
 * @param {Overview} overview
 * @returns {View["colourOf"]}
 */
export function colourClusters({ clusters, usage }) {
  const present = clusters.map((cluster) => cluster.name);
  const past = usage.samples.flatMap((sample) => Object.keys(sample.memory)).sort();
  const names = [...new Set([...present, ...past])];
  const colours = new Map(names.map((name, i) => [name, palette[i] ?? `oklch(${i % 2 ? 55 : 75}% 0.11 ${(i * goldenAngle) % 360})`]));
  return (cluster) => colours.get(cluster) ?? "var(--other)";
}
