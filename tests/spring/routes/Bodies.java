package example.routes;

import java.io.IOException;
import once.spring.Idempotent;
import org.springframework.util.DigestUtils;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** Handlers that show what they read, and one that writes a lot. */
@RestController
@RequestMapping("/test")
class Bodies {
  @Idempotent
  @PostMapping("/echo")
  String echo(@RequestHeader Probe probe, @RequestBody String body) {
    probe.run();
    return body;
  }

  @Idempotent
  @PostMapping("/form")
  String form(@RequestHeader Probe probe, @RequestParam String item) {
    probe.run();
    return item;
  }

  @Idempotent
  @PostMapping("/upload")
  String upload(@RequestHeader Probe probe, @RequestParam String item, MultipartFile file)
      throws IOException {
    probe.run();
    return item + " " + DigestUtils.md5DigestAsHex(file.getBytes());
  }

  @Idempotent
  @PostMapping("/huge")
  StreamingResponseBody huge(@RequestHeader Probe probe) {
    probe.run();
    return out -> {
      byte[] piece = new byte[1 << 16];
      for (int i = 0; i < 4096; i++) {
        out.write(piece);
      }
    };
  }
}
