package once;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;

/** A once-server on a free port of the loopback interface. */
final class Server implements AutoCloseable {
  private static final InetAddress HOST = InetAddress.getLoopbackAddress();

  private final int port;
  private final Process process;

  Server(Path dir) throws IOException {
    try (var free = new ServerSocket(0, 1, HOST)) {
      port = free.getLocalPort();
    }
    process =
        new ProcessBuilder(
                System.getProperty("once.server"), "--port", "" + port, "--dir", dir.toString())
            .redirectErrorStream(true)
            .start();
    if (process.inputReader().lines().noneMatch(line -> line.contains("is ready"))) {
      throw new IOException("the server did not start");
    }
  }

  String url(String scheme) {
    return scheme + "://" + HOST.getHostAddress() + ":" + port;
  }

  /** Sends a command whose characters stand for bytes, and returns the first line of the reply. */
  String send(String... words) throws IOException {
    var command = new StringBuilder("*" + words.length + "\r\n");
    for (String word : words) {
      command.append("$" + word.length() + "\r\n" + word + "\r\n");
    }
    try (var socket = new Socket(HOST, port)) {
      socket.getOutputStream().write(command.toString().getBytes(ISO_8859_1));
      return new BufferedReader(new InputStreamReader(socket.getInputStream(), ISO_8859_1))
          .readLine();
    }
  }

  void signal(String name) throws IOException, InterruptedException {
    new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start().waitFor();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
