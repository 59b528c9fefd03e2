// Keeps 24 MiB of arrays alive, and replaces them four times over.
public class Churn {
  public static void main(String[] arguments) {
    byte[][] kept = new byte[384][];
    for (int i = 0; i < 5 * kept.length; ++i) kept[i % kept.length] = new byte[64 << 10];
  }
}
