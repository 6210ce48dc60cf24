// A deadlock that only the JVM can see.
public class Monitors {
  public static void main(String[] arguments) throws InterruptedException {
    Object lock = new Object();
    Thread worker = new Thread(() -> { synchronized (lock) {} });
    synchronized (lock) {
      worker.start();
      System.out.println("ready");
      worker.join();
    }
  }
}
