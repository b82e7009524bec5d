package once.spring.test.boot4;

import once.spring.test.WebSliceCases;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;

@WebMvcTest
class WebSliceTest extends WebSliceCases {}
